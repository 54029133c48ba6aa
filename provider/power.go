package provider

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/golang/glog"
)

const (
	startActivity = "starting"
	// shutdownPatience is more than the 90 s for which systemd waits for a stubborn process.
	shutdownPatience = 2 * time.Minute
)

func (p *Provider) startStep(name string) step {
	return step{activity: startActivity, lane: upkeepLane, run: func(ctx context.Context) error { return p.powerOn(ctx, name) }}
}

func (p *Provider) powerOn(ctx context.Context, name string) error {
	p.resetMounts(ctx, name)
	return p.notePower(name, PowerRunning, p.machines.Start(ctx, name))
}

// resetMounts acts once for each time that a VM with mounts has stopped. powerOff calls it too, so
// that a request seldom waits for it.
func (p *Provider) resetMounts(ctx context.Context, name string) {
	p.mu.Lock()
	m, vm := p.vms.get(name), p.vm(name)
	due := m != nil && len(m.Mounts) > 0 && m.Stage == prepared && vm.power == PowerStopped && !vm.mountsReset
	p.mu.Unlock()
	if !due {
		return
	}
	// A mount never fails a node.
	if err := p.machines.ResetMounts(ctx, name); err != nil {
		glog.Warningf("%s: its mounts may be empty after its next start: %v", name, err)
		return
	}
	p.note(func() { vm.mountsReset = true })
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
	// A guest that is still booting would not hear the request.
	power, err := p.awaitPower(ctx, name, func(power Power) bool { return power != PowerUnknown })
	if err != nil || power == PowerStopped {
		return err
	}
	if err := p.machines.PowerOff(ctx, name); err != nil {
		return p.notePower(name, PowerUnknown, err)
	}
	if _, err := p.awaitPower(ctx, name, func(power Power) bool { return power == PowerStopped }); err != nil {
		return err
	}
	p.resetMounts(ctx, name)
	return nil
}

// awaitPower has listings come quickly until one shows the VM as wanted.
func (p *Provider) awaitPower(ctx context.Context, name string, wanted func(Power) bool) (power Power, err error) {
	p.note(func() { p.host.eager++ })
	defer p.note(func() { p.host.eager-- })
	wait, cancel := context.WithTimeout(ctx, shutdownPatience)
	defer cancel()
	hurry := sync.OnceFunc(p.relist.send)
	if err := p.await(wait, func() bool {
		if power = p.vm(name).power; !wanted(power) {
			hurry()
		}
		return wanted(power)
	}); err != nil {
		return power, fmt.Errorf("the VM is still %s: %w", power, err)
	}
	return power, nil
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
