package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/golang/glog"
)

// shutdownPatience is more than the 90 s for which systemd waits for a stubborn process.
const shutdownPatience = 2 * time.Minute

func (p *Provider) startStep(name string) step {
	return step{activity: "starting", lane: upkeepLane, run: func(ctx context.Context) error { return p.powerOn(ctx, name) }}
}

func (p *Provider) powerOn(ctx context.Context, name string) error {
	return p.notePower(name, PowerRunning, p.machines.Start(ctx, name))
}

// notePower records the outcome of a command that sets a VM's power, and returns its error.
func (p *Provider) notePower(name string, power Power, err error) error {
	if err != nil {
		power = PowerUnknown
	}
	p.note(func() { p.setPower(name, power) })
	return err
}

// powerOff shuts a guest down from inside, because Multipass's own stop blocks every other command.
func (p *Provider) powerOff(ctx context.Context, name string) error {
	var stopped bool
	p.note(func() { stopped = p.vm(name).power == PowerStopped })
	if stopped {
		return nil
	}
	if err := p.machines.PowerOff(ctx, name); err != nil {
		return p.notePower(name, PowerUnknown, err)
	}

	p.note(func() { p.host.eager++ })
	defer p.note(func() { p.host.eager-- })
	p.relist.send()
	wait, cancel := context.WithTimeout(ctx, shutdownPatience)
	defer cancel()
	if err := p.await(wait, func() bool { return p.vm(name).power == PowerStopped }); err != nil {
		return fmt.Errorf("the guest did not shut down: %w", err)
	}
	return nil
}

// stop cuts the power of a guest that will not shut down.
func (p *Provider) stop(ctx context.Context, name string) error {
	err := p.powerOff(ctx, name)
	if err == nil || ctx.Err() != nil {
		return err
	}
	glog.Warningf("%s: cutting the power: %v", name, err)
	if cutErr := p.notePower(name, PowerStopped, p.machines.CutPower(ctx, name)); cutErr != nil {
		return errors.Join(err, cutErr)
	}
	return nil
}
