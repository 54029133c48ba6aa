//go:build linux

package daemon

import (
	"errors"
	"io"
	"time"

	"multipass-autoscaler/test/rig/internal/guest"
)

var errPoweredOff = errors.New("the guest lost power")

func (d *Daemon) start(s *session) error {
	names, timeout, err := s.parseWithTimeout("Timed out waiting for instance to start.")
	if err != nil {
		return err
	}
	return d.startAll(s, orPrimary(names), timeout)
}

// startAll returns when SSH answers, while cloud-init may still run.
func (d *Daemon) startAll(s *session, names []string, timeout time.Duration) error {
	defer s.print(clearLine)
	return s.spin("Starting "+subject(names), func() error {
		booting := map[*instance]*guest.Guest{}
		if err := d.request(func() error { return d.wakeAll(names, booting) }); err != nil {
			return err
		}
		for vm, g := range booting {
			err := d.finishBoot(vm, g, timeout, func(warning string) { _, _ = io.WriteString(s.stderr, warning) })
			if errors.Is(err, errPoweredOff) {
				return following("Error starting mounts for VM `" + vm.name + "`, the VM is not in a operative state!")
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (d *Daemon) wakeAll(names []string, booting map[*instance]*guest.Guest) error {
	var vms []*instance
	for _, name := range names {
		vm := d.instances[name]
		switch {
		case vm == nil:
			return refuse("instance(s) missing\nInstance '%s' does not exist.\n", name)
		case vm.deleted:
			return refuse("instance(s) missing\nInstance '%s' is deleted. "+
				"Use 'recover' to recover it or 'purge' to permanently delete it.\n", name)
		}
		vms = append(vms, vm)
	}
	return each(vms, func(vm *instance) (err error) {
		switch vm.state() {
		case unknown:
			return following("Instance '" + vm.name + "' is already running, but in an unknown state.\nTry to stop it first.")
		case suspended:
			booting[vm], err = vm.guest, d.resume(vm)
		case starting:
			booting[vm] = vm.guest
		case stopped:
			booting[vm], err = d.powerOn(vm)
		}
		return err
	})
}

// resume has a guest whose address is of another subnet ask for a new one, as the real daemon does by resetting its link.
func (d *Daemon) resume(vm *instance) error {
	vm.phase = running
	address, err := d.lease(vm)
	if err := errors.Join(err, vm.guest.Thaw()); err != nil || address.Addr() == vm.guest.Address() {
		return err
	}
	return vm.guest.Readdress(address)
}

func (d *Daemon) powerOn(vm *instance) (*guest.Guest, error) {
	switch firstBoot := !vm.address.IsValid(); {
	case d.driver == HCS:
		vm.phase = running
	case firstBoot:
		vm.phase = unknown
	default:
		vm.phase = starting
	}
	address, err := d.lease(vm)
	if err != nil {
		return nil, err
	}
	vm.guest, err = d.host.Boot(guest.Spec{
		Name: vm.name, Disk: vm.diskPath(), Seed: vm.seedPath(), CPUs: vm.cpus, Memory: vm.memory, Address: address, Bridged: vm.leaseOnLAN(),
	})
	if err == nil {
		vm.savedAsRunning = true
		go d.followReboot(vm, vm.guest)
	}
	return vm.guest, err
}

func (d *Daemon) followReboot(vm *instance, g *guest.Guest) {
	if <-g.Off(); !g.Rebooted() {
		return
	}
	// After a failure the instance is Stopped, which is all that the real daemon shows too.
	_ = d.request(func() error {
		if vm.guest != g || !g.Rebooted() {
			return nil
		}
		return d.reboot(vm)
	})
}

// reboot boots an instance for which no client waits.
func (d *Daemon) reboot(vm *instance) error {
	clear(vm.activeMounts)
	g, err := d.powerOn(vm)
	if err == nil {
		go func() { _ = d.finishBoot(vm, g, defaultTimeout, func(string) {}) }()
	}
	return err
}

func (d *Daemon) finishBoot(vm *instance, g *guest.Guest, timeout time.Duration, warn func(string)) error {
	return d.inPool(func() error {
		if err := d.awaitSSH(vm, g, timeout); err != nil {
			return err
		}
		return d.startMounts(vm, g, warn)
	})
}

// awaitSSH makes a booting instance Running. One that takes too long stays Unknown for good.
func (d *Daemon) awaitSSH(vm *instance, g *guest.Guest, timeout time.Duration) error {
	waitErr := d.await(g, g.AnswersSSH, timeout)
	return d.request(func() error {
		switch {
		case vm.guest != g || g.IsOff():
			return errPoweredOff
		case vm.phase == running:
			return nil
		case waitErr != nil:
			vm.phase = unknown
			return waitErr
		}
		vm.phase = running
		return nil
	})
}

func (d *Daemon) await(g *guest.Guest, reached func() bool, timeout time.Duration) error {
	poll, deadline, down := time.Tick(10*time.Millisecond), time.After(timeout), *d.stopped.Load()
	for !reached() {
		select {
		case <-poll:
		case <-g.Off():
			return errPoweredOff
		case <-down:
			return errNoDaemon
		case <-deadline:
			return following("timed out waiting for response")
		}
	}
	return nil
}

func orPrimary(names []string) []string {
	if len(names) == 0 {
		return []string{"primary"}
	}
	return names
}

func subject(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return "requested instances"
}
