package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/lifecycle"
)

const (
	fetchTime   = 2 * time.Second
	bootTime    = 10 * time.Second
	installTime = 40 * time.Second
	commandTime = 500 * time.Millisecond
	suspendTime = 3 * time.Second
	lateBy      = 10 * time.Minute
)

var errDaemonDown = errors.New("cannot connect to the multipass socket")

var errCutOff = Mark(errors.New("ssh: connection timed out"), ErrUnreachable)

type fakeDrivers struct {
	*process
	// at is nil for the drivers of guests.
	at *config.Host
}

func (f fakeDrivers) all() Drivers {
	return Drivers{func(at config.Host) Host { return fakeDrivers{f.process, &at} }, f, f}
}

// machineAt names the machine to which a destination leads.
func machineAt(destination string) string { return strings.TrimPrefix(destination, "me@") }

func archOf(machine string) string {
	return cmp.Or(map[string]string{"loft": "riscv64"}[machine], "arm64")
}

func (f fakeDrivers) Expect(name string, at config.Host) { f.expected.Store(name, machineAt(at.SSH)) }

// machine is the one that a call goes to.
func (f fakeDrivers) machine(vm string) string {
	if f.at != nil {
		return machineAt(f.at.SSH)
	}
	machine, told := f.expected.Load(vm)
	if !told {
		f.violate("work in %s, and the guests' driver does not know where that is", vm)
		return ""
	}
	return machine.(string)
}

// loseAnswer is what becomes of a call whose machine is cut off, before or after it got there.
func (f fakeDrivers) loseAnswer(ctx context.Context) error {
	if err := sleep(ctx, 10*time.Second); err != nil || f.at != nil {
		return cmp.Or(err, errCutOff)
	}
	return cmp.Or(sleep(ctx, config.Timeouts{}.Step()), errors.New("the guest does not answer"))
}

// call is one Multipass command. Its effect comes even if the caller has gone.
func (f fakeDrivers) call(ctx context.Context, operation, name string, takes time.Duration, effect func(trouble) error) error {
	result := make(chan error, 1)
	f.locked(func() {
		switch {
		case !f.alive():
			result <- errKilled
		case f.away[f.machine(name)]:
			result <- errCutOff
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
	var cutOff bool
	if f.locked(func() { cutOff = f.away[f.machine(name)] }); cutOff || errors.Is(err, errCutOff) {
		err = f.loseAnswer(ctx)
	}
	f.locked(func() {
		if delete(f.using, name); !f.alive() {
			err = errKilled
		}
	})
	return err
}

func (f fakeDrivers) begin(operation, name string, takes time.Duration, effect func(trouble) error, result chan<- error) {
	// No two commands end at the same instant, so the seed decides their order, and not Go's scheduler.
	takes += time.Duration(f.jitter.Int64N(int64(time.Microsecond)))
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
			f.vms[name], f.lifeLeft = &fakeVM{host: f.machine(name), power: lifecycle.PowerRunning}, 0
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
func (f fakeDrivers) on(ctx context.Context, operation, name string, power lifecycle.Power, takes time.Duration, effect func(*fakeVM, trouble) error) error {
	return f.call(ctx, operation, name, takes, func(t trouble) error {
		switch vm := f.vms[name]; {
		case f.fetching[name]:
			return ErrStillCreating
		case vm == nil, vm.host != f.machine(name):
			return ErrNoSuchVM
		case vm.power == lifecycle.PowerDeleted && operation != "delete":
			return errors.New("the VM is deleted")
		case power != "" && vm.power != power:
			return fmt.Errorf("%s is %s", name, vm.power)
		case power == lifecycle.PowerRunning && vm.frozen:
			return errors.New("the guest does not answer")
		default:
			return effect(vm, t)
		}
	})
}

func (f fakeDrivers) Backend(ctx context.Context) (Backend, error) {
	answer := make(chan Backend, 1)
	if err := f.call(ctx, "backend", "", 0, func(trouble) error {
		var share config.Budget
		if !f.at.Local() {
			share.Memory = 8 * config.GiB
		}
		answer <- Backend{Driver: f.driver, Arch: archOf(f.machine("")), Share: share, CanClone: f.canClone, SuspendsWell: f.driver == "qemu", Succeeds: map[string]string{"hcs": "qemu"}[f.driver]}
		return nil
	}); err != nil {
		return Backend{}, err
	}
	return <-answer, nil
}

// List answers with what was true when it was asked.
func (f fakeDrivers) List(ctx context.Context) (map[string]lifecycle.Power, error) {
	listing := map[string]lifecycle.Power{}
	f.locked(func() {
		for name, vm := range f.vms {
			if !f.listsNothing && vm.host == f.machine(name) {
				listing[name] = vm.power
			}
		}
	})
	return listing, f.call(ctx, "list", "", 50*time.Millisecond, func(trouble) error { return nil })
}

func (fakeDrivers) Recipe(group config.NodeGroup) string { return fmt.Sprint(group.Image, group.Join) }

func (f fakeDrivers) create(name string, vm fakeVM) error {
	if f.vms[name] != nil {
		return ErrNameTaken
	}
	vm.host = f.machine(name)
	f.vms[name] = &vm
	return nil
}

// Launch fetches the image, during which there is no VM, and then boots one whose state is unknown.
func (f fakeDrivers) Launch(ctx context.Context, name string, group config.NodeGroup) error {
	f.locked(func() { f.booting++; f.peakBooting = max(f.peakBooting, f.booting) })
	defer f.locked(func() { f.booting-- })
	err := f.call(ctx, "launch", name, fetchTime, func(trouble) error {
		delete(f.fetching, name)
		if err := f.create(name, fakeVM{ours: true, power: lifecycle.PowerUnknown, shape: group.Shape}); err != nil {
			return err
		}
		vm := f.vms[name]
		f.after(bootTime/2, func() {
			if vm.power = lifecycle.PowerRunning; !group.Join {
				vm.registration = &blueprint.Registration{Group: group}
			}
		})
		return nil
	})
	if err != nil {
		return err
	}
	return sleep(ctx, bootTime-fetchTime)
}

func (f fakeDrivers) Clone(ctx context.Context, template, name string) error {
	return f.call(ctx, "clone", name, time.Second, func(trouble) error {
		source := f.vms[template]
		if source == nil || source.host != f.machine(name) || source.power != lifecycle.PowerStopped {
			return ErrNotCreated
		}
		return f.create(name, fakeVM{ours: true, power: lifecycle.PowerStopped, shape: source.shape, installed: source.installed && source.sealed})
	})
}

func (f fakeDrivers) Install(ctx context.Context, name string, _ config.NodeGroup) error {
	return f.on(ctx, "install", name, lifecycle.PowerRunning, installTime, func(vm *fakeVM, _ trouble) error {
		vm.installed = true
		return nil
	})
}

func (f fakeDrivers) Seal(ctx context.Context, name string) error {
	return f.on(ctx, "seal", name, lifecycle.PowerRunning, commandTime, func(vm *fakeVM, _ trouble) error {
		vm.sealed = true
		return nil
	})
}

func (f fakeDrivers) Resize(ctx context.Context, name string, _, to config.Shape) error {
	return f.on(ctx, "resize", name, lifecycle.PowerStopped, commandTime, func(vm *fakeVM, _ trouble) error {
		if to.Disk < vm.shape.Disk {
			return errors.New("a disk cannot shrink")
		}
		vm.shape = to
		return nil
	})
}

func (f fakeDrivers) Mount(ctx context.Context, name string, mounts map[string]string) error {
	return f.on(ctx, "mount", name, lifecycle.PowerStopped, commandTime, func(vm *fakeVM, _ trouble) error {
		vm.mounts = slices.Collect(maps.Keys(mounts))
		return nil
	})
}

func (f fakeDrivers) Tend(ctx context.Context, name string, _ bool) error {
	return f.on(ctx, "tend", name, lifecycle.PowerRunning, commandTime, func(vm *fakeVM, _ trouble) error {
		vm.clockLags = false
		f.hungUp.Delete(name)
		return nil
	})
}

func (f fakeDrivers) Connected(name string) bool {
	_, lost := f.hungUp.Load(name)
	return !lost
}

// Address needs no lock of the world's, as the provider calls it under its own.
func (f fakeDrivers) Address(string) string { return fmt.Sprint("10.0.0.", f.moves.Load()) }

func (fakeDrivers) Forget(string) error { return nil }

func (f fakeDrivers) Init(ctx context.Context, name string, exists bool) (string, error) {
	address := f.Address(name)
	return address, f.on(ctx, "init", name, lifecycle.PowerRunning, bootTime, func(vm *fakeVM, _ trouble) error {
		if exists && !vm.leads || !vm.installed {
			return errors.New("kubeadm init failed")
		}
		vm.leads, vm.endpoint, vm.clockLags = true, address, false
		return nil
	})
}

func (f fakeDrivers) Follow(ctx context.Context, name, endpoint string) error {
	return f.on(ctx, "follow", name, lifecycle.PowerRunning, commandTime, func(vm *fakeVM, _ trouble) error {
		vm.endpoint = endpoint
		return nil
	})
}

func (f fakeDrivers) LoadImage(ctx context.Context, name string, image Image) error {
	return f.on(ctx, "image", name, lifecycle.PowerRunning, commandTime, func(vm *fakeVM, _ trouble) error {
		vm.images = withImage(vm.images, image)
		return nil
	})
}

func (f fakeDrivers) Join(ctx context.Context, name string, node blueprint.Registration, invitation Invitation, endpoint string) error {
	return f.on(ctx, "join", name, lifecycle.PowerRunning, time.Second, func(vm *fakeVM, t trouble) error {
		if !vm.installed || !f.tokens[name] || invitation.Token != fakeToken || f.apiDown {
			return fmt.Errorf("kubeadm join --token %s failed", string(invitation.Token))
		}
		vm.registration, vm.registered, vm.neverReady = &node, false, t == neverReady
		vm.endpoint, vm.clockLags = endpoint, false
		f.hungUp.Delete(name)
		return nil
	})
}

func (f fakeDrivers) Confirm(ctx context.Context, name string, needs Needs) error {
	return f.on(ctx, "confirm", name, lifecycle.PowerRunning, commandTime, func(vm *fakeVM, _ trouble) error {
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

func (f fakeDrivers) Reregister(ctx context.Context, name string) error {
	return f.on(ctx, "reregister", name, lifecycle.PowerRunning, commandTime, func(vm *fakeVM, _ trouble) error {
		vm.registered = false
		return nil
	})
}

// Start has the VM's state unknown while it boots.
func (f fakeDrivers) Start(ctx context.Context, name string) (err error) {
	var mountError error
	err = f.on(ctx, "start", name, "", commandTime/5, func(vm *fakeVM, _ trouble) error {
		if vm.power == lifecycle.PowerUnknown {
			return errors.New("the VM is in an unknown state")
		}
		if vm.boot(); f.storeClosed && len(vm.mounts) > 0 {
			mountError = ErrMountFailed
		}
		vm.power = lifecycle.PowerUnknown
		f.after(bootTime/2-commandTime/5, func() {
			if vm.power == lifecycle.PowerUnknown {
				vm.power = lifecycle.PowerRunning
			}
		})
		return nil
	})
	if err != nil {
		return err
	}
	return errors.Join(sleep(ctx, bootTime/2), mountError)
}

func (f fakeDrivers) Prime(ctx context.Context, name string) error {
	return f.on(ctx, "prime", name, lifecycle.PowerRunning, commandTime, func(*fakeVM, trouble) error { return nil })
}

func (f fakeDrivers) HangUp(name string) { f.hungUp.Store(name, true) }

func (f fakeDrivers) Suspend(ctx context.Context, name string) error {
	return f.on(ctx, "suspend", name, lifecycle.PowerRunning, suspendTime, func(vm *fakeVM, _ trouble) error {
		vm.power, vm.clockLags = lifecycle.PowerSuspended, true
		return nil
	})
}

func (f fakeDrivers) Resume(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, config.Timeouts{}.Answer())
	defer cancel()
	return f.on(ctx, "resume", name, lifecycle.PowerSuspended, commandTime, func(vm *fakeVM, _ trouble) error {
		if vm.power = lifecycle.PowerRunning; f.storeClosed && len(vm.mounts) > 0 {
			return ErrMountFailed
		}
		return nil
	})
}

func (vm *fakeVM) boot() {
	if vm.power == lifecycle.PowerStopped {
		vm.registered, vm.frozen, vm.sealed, vm.clockLags = false, false, false, false
		vm.boots++
	}
	vm.power = lifecycle.PowerRunning
}

func (f fakeDrivers) ShutDown(ctx context.Context, name string, _ bool) error {
	return f.on(ctx, "poweroff", name, lifecycle.PowerRunning, commandTime, func(vm *fakeVM, _ trouble) error {
		if vm.locksOut {
			return ErrLockedOut
		}
		f.after(time.Second, func() { vm.power = lifecycle.PowerStopped })
		return nil
	})
}

func (f fakeDrivers) Stop(ctx context.Context, name string, force bool) error {
	return f.on(ctx, map[bool]string{true: "cutpower", false: "stop"}[force], name, "", commandTime, func(vm *fakeVM, _ trouble) error {
		vm.power = lifecycle.PowerStopped
		return nil
	})
}

func (f fakeDrivers) Delete(ctx context.Context, name string) error {
	return f.on(ctx, "delete", name, "", commandTime, func(vm *fakeVM, _ trouble) error {
		if !vm.ours {
			f.violate("promise 1: deleted %s, which we did not create", name)
		}
		delete(f.vms, name)
		return nil
	})
}
