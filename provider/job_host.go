package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/golang/glog"

	"multipass-autoscaler/provider/lifecycle"
)

// powerPollInterval is how often a step looks whether its VM has stopped.
const powerPollInterval = 300 * time.Millisecond

func (j *job) onHost(ctx context.Context, work lifecycle.Work) outcome {
	m := &j.machine
	switch work {
	case lifecycle.Launch:
		return powered(j.host.Launch(ctx, m.Name, j.settings()), lifecycle.PowerRunning)
	case lifecycle.Clone:
		return powered(j.host.Clone(ctx, j.template.Name, m.Name), lifecycle.PowerStopped)
	case lifecycle.Resize:
		return outcome{err: j.host.Resize(ctx, m.Name, m.ClonedShape, m.Shape)}
	case lifecycle.Start:
		return j.start(ctx, j.host.Start)
	case lifecycle.Suspend:
		j.Guests.HangUp(m.Name)
		return powered(j.host.Suspend(ctx, m.Name), lifecycle.PowerSuspended)
	case lifecycle.Resume:
		return j.start(ctx, j.host.Resume)
	case lifecycle.ShutDown:
		return j.shutDown(ctx)
	case lifecycle.CutPower:
		glog.Warningf("%s: cutting the power: %s", m.Name, j.observed.Failure.Message)
		return powered(j.host.Stop(ctx, m.Name, true), lifecycle.PowerStopped)
	default:
		return j.deleteVM(ctx)
	}
}

// powered is the outcome of a command that sets a VM's power.
func powered(err error, power lifecycle.Power) outcome {
	if err != nil {
		power = lifecycle.PowerUnchecked
	}
	return outcome{err: err, power: power}
}

// start boots a VM even if its mounts fail, so that a node's user can still get at it.
func (j *job) start(ctx context.Context, powerOn func(context.Context, string) error) outcome {
	boots := j.observed.Power == lifecycle.PowerStopped
	var mountErrors []string
	if boots && !j.observed.Done.Mounts && len(j.machine.Mounts) > 0 {
		if err := j.host.Mount(ctx, j.machine.Name, j.machine.Mounts); err != nil {
			mountErrors = strings.Split(err.Error(), "\n")
		}
	}
	err := powerOn(ctx, j.machine.Name)
	if errors.Is(err, ErrMountFailed) {
		mountErrors, err = append(mountErrors, "mounting: "+err.Error()), nil
	}
	result := powered(err, lifecycle.PowerRunning)
	if err == nil && (boots || mountErrors != nil) {
		result.learn = func(m *lifecycle.Machine, vm *liveVM) { m.MountErrors, vm.done.Boot = mountErrors, boots }
	}
	return result
}

// shutDown asks the guest itself where it can, because Multipass's own stop blocks every other command.
func (j *job) shutDown(ctx context.Context) outcome {
	name, power := j.machine.Name, j.observed.Power
	var err error
	if power != lifecycle.PowerRunning {
		// A guest that is still booting would not hear the request.
		power, err = j.awaitPower(ctx, func(power lifecycle.Power) bool { return power != lifecycle.PowerUnknown })
	}
	if err == nil && power != lifecycle.PowerStopped {
		err = j.Guests.ShutDown(ctx, name, !j.backend.NeedsStop)
	}
	if err == nil && j.backend.NeedsStop || errors.Is(err, ErrLockedOut) {
		err = j.host.Stop(ctx, name, false)
	}
	if err == nil {
		_, err = j.awaitPower(ctx, func(power lifecycle.Power) bool { return power == lifecycle.PowerStopped })
	}
	result := powered(err, lifecycle.PowerStopped)
	// So that no request waits for the mounts. What fails is tried again at the start.
	if err == nil && len(j.machine.Mounts) > 0 && j.host.Mount(ctx, name, j.machine.Mounts) == nil {
		result.learn = func(_ *lifecycle.Machine, vm *liveVM) { vm.done.Mounts = true }
	}
	return result
}

func (j *job) awaitPower(ctx context.Context, wanted func(lifecycle.Power) bool) (lifecycle.Power, error) {
	ctx, cancel := context.WithTimeout(ctx, j.observed.Timeouts.Step())
	defer cancel()
	power := j.observed.Power
	for {
		if powers, err := j.host.List(ctx); err == nil {
			power = cmp.Or(powers[j.machine.Name], lifecycle.PowerAbsent)
			if wanted(power) {
				return power, nil
			}
		} else if errors.Is(err, ErrUnreachable) {
			return power, err
		}
		if !pause(ctx, powerPollInterval) {
			return power, fmt.Errorf("the VM is still %s: %w", power, ctx.Err())
		}
	}
}

func (j *job) deleteVM(ctx context.Context) outcome {
	err := j.host.Delete(ctx, j.machine.Name)
	existed := err == nil
	if errors.Is(err, ErrNoSuchVM) {
		err = j.checkBackend(ctx)
	}
	if err == nil {
		err = j.Guests.Forget(j.machine.Name)
	}
	if err != nil {
		return outcome{err: err}
	}
	return outcome{power: lifecycle.PowerAbsent, learn: func(m *lifecycle.Machine, vm *liveVM) {
		vm.done.Delete = true
		if existed {
			m.Unanswered = time.Time{}
		}
	}}
}
