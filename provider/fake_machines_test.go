package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"multipass-autoscaler/internal/base/config"
)

const (
	fetchTime   = 2 * time.Second
	bootTime    = 10 * time.Second
	installTime = 40 * time.Second
	commandTime = 500 * time.Millisecond
	lateBy      = 10 * time.Minute
)

var errDaemonDown = errors.New("cannot connect to the multipass socket")

type fakeMachines struct{ *process }

// call is one Multipass command. Its effect comes even if the caller has gone.
func (f fakeMachines) call(ctx context.Context, operation, name string, takes time.Duration, effect func(trouble) error) error {
	result := make(chan error, 1)
	f.locked(func() {
		switch {
		case !f.alive():
			result <- errKilled
		case f.daemonDown:
			result <- errDaemonDown
		default:
			f.begin(operation, name, takes, effect, result)
		}
	})
	var err error
	select {
	case err = <-result:
	case <-ctx.Done():
		err = ctx.Err()
	}
	f.locked(func() {
		if delete(f.using, name); !f.alive() {
			err = errKilled
		}
	})
	return err
}

func (f fakeMachines) begin(operation, name string, takes time.Duration, effect func(trouble) error, result chan<- error) {
	if name != "" {
		f.checkCall(operation, name)
		if f.using[name] {
			f.violate("%s of %s overlaps another operation", operation, name)
		}
		f.using[name] = true
	}
	f.calls = append(f.calls, strings.TrimSpace(operation+" "+name))
	failure := fmt.Errorf("%s failed on purpose", operation)
	switch next := f.nextTrouble(operation); next {
	case refuse:
		result <- errors.Join(failure, ErrNotCreated)
	case squat:
		// Only a process that dies before it can store this answer cannot tell the VM from its own.
		if !f.diskFull {
			f.vms[name], f.lifeLeft = &fakeVM{power: PowerRunning}, 0
		}
		result <- ErrNameTaken
	case hang:
	case lie:
		result <- nil
	case late:
		result <- failure
		f.after(lateBy, func() { _ = effect(next) })
	case crash:
		f.fetching[name] = f.fetching[name] || operation == "launch"
		f.after(takes, func() { result <- errors.Join(failure, effect(next)) })
	default:
		f.fetching[name] = f.fetching[name] || operation == "launch"
		f.after(takes, func() { result <- effect(next) })
	}
}

// on is a command that needs a VM with this power.
func (f fakeMachines) on(ctx context.Context, operation, name string, power Power, takes time.Duration, effect func(*fakeVM, trouble) error) error {
	return f.call(ctx, operation, name, takes, func(t trouble) error {
		switch vm := f.vms[name]; {
		case f.fetching[name]:
			return ErrStillCreating
		case vm == nil:
			return ErrNoSuchVM
		case vm.power == PowerDeleted && operation != "delete":
			return errors.New("the VM is deleted")
		case power != "" && vm.power != power:
			return fmt.Errorf("%s is %s", name, vm.power)
		case power == PowerRunning && vm.frozen:
			return errors.New("the guest does not answer")
		default:
			return effect(vm, t)
		}
	})
}

func (f fakeMachines) Backend(ctx context.Context) (Backend, error) {
	answer := make(chan Backend, 1)
	if err := f.call(ctx, "backend", "", 0, func(trouble) error {
		answer <- Backend{Driver: f.driver, CanClone: f.canClone, Succeeds: map[string]string{"hcs": "qemu"}[f.driver]}
		return nil
	}); err != nil {
		return Backend{}, err
	}
	return <-answer, nil
}

// List answers with what was true when it was asked.
func (f fakeMachines) List(ctx context.Context) (map[string]Power, error) {
	listing := map[string]Power{}
	f.locked(func() {
		for name, vm := range f.vms {
			if !f.listsNothing {
				listing[name] = vm.power
			}
		}
	})
	return listing, f.call(ctx, "list", "", 50*time.Millisecond, func(trouble) error { return nil })
}

func (fakeMachines) Recipe(group config.NodeGroup) string { return fmt.Sprint(group.Image, group.Join) }

func (f fakeMachines) create(name string, vm fakeVM) error {
	if f.vms[name] != nil {
		return ErrNameTaken
	}
	f.vms[name] = &vm
	return nil
}

// Launch fetches the image, during which there is no VM, and then boots one whose state is unknown.
func (f fakeMachines) Launch(ctx context.Context, name string, group config.NodeGroup) error {
	f.locked(func() { f.booting++; f.peakBooting = max(f.peakBooting, f.booting) })
	defer f.locked(func() { f.booting-- })
	err := f.call(ctx, "launch", name, fetchTime, func(trouble) error {
		delete(f.fetching, name)
		if err := f.create(name, fakeVM{ours: true, power: PowerUnknown, shape: group.Shape}); err != nil {
			return err
		}
		vm := f.vms[name]
		f.after(bootTime/2, func() {
			if vm.power = PowerRunning; !group.Join {
				vm.registration = &Registration{Shape: group.Shape}
			}
		})
		return nil
	})
	if err != nil {
		return err
	}
	return sleep(ctx, bootTime-fetchTime)
}

func (f fakeMachines) Clone(ctx context.Context, template, name string) error {
	return f.call(ctx, "clone", name, time.Second, func(trouble) error {
		source := f.vms[template]
		if source == nil || source.power != PowerStopped {
			return ErrNotCreated
		}
		return f.create(name, fakeVM{ours: true, power: PowerStopped, shape: source.shape, installed: source.installed && source.sealed})
	})
}

func (f fakeMachines) Install(ctx context.Context, name string, _ config.NodeGroup) error {
	return f.on(ctx, "install", name, PowerRunning, installTime, func(vm *fakeVM, _ trouble) error {
		vm.installed = true
		return nil
	})
}

func (f fakeMachines) Seal(ctx context.Context, name string) error {
	return f.on(ctx, "seal", name, PowerRunning, commandTime, func(vm *fakeVM, _ trouble) error {
		vm.sealed = true
		return nil
	})
}

func (f fakeMachines) Resize(ctx context.Context, name string, _, to config.Shape) error {
	return f.on(ctx, "resize", name, PowerStopped, commandTime, func(vm *fakeVM, _ trouble) error {
		if to.Disk < vm.shape.Disk {
			return errors.New("a disk cannot shrink")
		}
		vm.shape = to
		return nil
	})
}

func (f fakeMachines) Mount(ctx context.Context, name, hostDir, _ string) error {
	return f.on(ctx, "mount", name, PowerStopped, commandTime, func(vm *fakeVM, _ trouble) error {
		if !slices.Contains(vm.mounts, hostDir) {
			vm.mounts = append(vm.mounts, hostDir)
		}
		return nil
	})
}

func (f fakeMachines) SetClock(ctx context.Context, name string) error {
	return f.on(ctx, "clock", name, PowerRunning, commandTime, func(*fakeVM, trouble) error { return nil })
}

func (f fakeMachines) ResetMounts(ctx context.Context, name string) error {
	return f.on(ctx, "reset", name, PowerStopped, commandTime, func(*fakeVM, trouble) error { return nil })
}

func (f fakeMachines) LoadImage(ctx context.Context, name, archive string) error {
	return f.on(ctx, "image", name, PowerRunning, commandTime, func(vm *fakeVM, _ trouble) error {
		vm.images = append(vm.images, archive)
		return nil
	})
}

func (f fakeMachines) Join(ctx context.Context, name string, node Registration, invitation Invitation) error {
	return f.on(ctx, "join", name, PowerRunning, time.Second, func(vm *fakeVM, t trouble) error {
		if !vm.installed || !f.tokens[name] || invitation.Token != fakeToken || f.apiDown {
			return errors.New("kubeadm join failed")
		}
		vm.registration, vm.registered, vm.neverReady = &node, false, t == neverReady
		return nil
	})
}

func (f fakeMachines) Confirm(ctx context.Context, name string, needs Needs) error {
	return f.on(ctx, "confirm", name, PowerRunning, commandTime, func(vm *fakeVM, _ trouble) error {
		switch {
		case len(vm.mounts) < len(needs.Mounts), f.storeClosed && len(needs.Mounts) > 0:
			return ErrMountFailed
		case needs.Network && f.networkDown:
			return errors.New("the DNS does not answer")
		}
		vm.confirmed = true
		return nil
	})
}

func (f fakeMachines) Reregister(ctx context.Context, name string) error {
	return f.on(ctx, "reregister", name, PowerRunning, commandTime, func(vm *fakeVM, _ trouble) error {
		vm.registered = false
		return nil
	})
}

// Start has the VM's state unknown while it boots.
func (f fakeMachines) Start(ctx context.Context, name string) (err error) {
	var mountError error
	err = f.on(ctx, "start", name, "", commandTime/5, func(vm *fakeVM, _ trouble) error {
		if vm.power == PowerUnknown {
			return errors.New("the VM is in an unknown state")
		}
		if vm.boot(); f.storeClosed && len(vm.mounts) > 0 {
			mountError = ErrMountFailed
		}
		vm.power = PowerUnknown
		f.after(bootTime/2-commandTime/5, func() {
			if vm.power == PowerUnknown {
				vm.power = PowerRunning
			}
		})
		return nil
	})
	if err != nil {
		return err
	}
	return errors.Join(sleep(ctx, bootTime/2), mountError)
}

func (vm *fakeVM) boot() {
	if vm.power == PowerStopped {
		vm.registered, vm.frozen, vm.sealed = false, false, false
	}
	vm.power = PowerRunning
}

func (f fakeMachines) PowerOff(ctx context.Context, name string) error {
	return f.on(ctx, "poweroff", name, PowerRunning, commandTime, func(vm *fakeVM, _ trouble) error {
		f.after(time.Second, func() { vm.power = PowerStopped })
		return nil
	})
}

func (f fakeMachines) CutPower(ctx context.Context, name string) error {
	return f.on(ctx, "cutpower", name, "", commandTime, func(vm *fakeVM, _ trouble) error {
		vm.power = PowerStopped
		return nil
	})
}

func (f fakeMachines) Delete(ctx context.Context, name string) error {
	return f.on(ctx, "delete", name, "", commandTime, func(vm *fakeVM, _ trouble) error {
		if !vm.ours {
			f.violate("promise 1: deleted %s, which we did not create", name)
		}
		delete(f.vms, name)
		return nil
	})
}
