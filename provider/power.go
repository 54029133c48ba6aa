package provider

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/golang/glog"
)

const startActivity = "starting"

func (p *Provider) startStep(name string) step {
	return step{activity: startActivity, lane: upkeepLane, run: func(ctx context.Context) error { return p.powerOn(ctx, name) }}
}

func (p *Provider) powerOffStep(name string) step {
	return step{activity: "powering off", run: func(ctx context.Context) error { return p.powerOff(ctx, name) }}
}

func (p *Provider) powerOn(ctx context.Context, name string) error {
	p.mu.Lock()
	vm, pauses := p.vm(name), p.clock.pauses
	boots := vm.power == PowerStopped
	p.mu.Unlock()

	mountFailures := p.readyMounts(ctx, name)
	err := p.machines.Start(ctx, name)
	if errors.Is(err, ErrMountFailed) {
		mountFailures, err = append(mountFailures, "mounting: "+err.Error()), nil
	}
	if p.notePower(name, PowerRunning, err) != nil || !boots {
		return err
	}
	p.note(func() { vm.clockSetAt, vm.startedWithMounts = pauses, true })
	return p.insist(ctx, func() { p.setMountErrors(p.vms.get(name), mountFailures) })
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
	p.readyMounts(ctx, name) // So that no request waits for it. What fails is tried again at the start.
	return nil
}

// awaitPower has listings come quickly until one shows the VM as wanted.
func (p *Provider) awaitPower(ctx context.Context, name string, wanted func(Power) bool) (power Power, err error) {
	p.note(func() { p.host.eager++ })
	defer p.note(func() { p.host.eager-- })
	wait, cancel := context.WithTimeout(ctx, p.timeouts().Step())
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
