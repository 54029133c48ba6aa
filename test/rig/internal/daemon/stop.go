//go:build linux

package daemon

import (
	"errors"
	"time"
)

const shutdownLimit = 5 * time.Minute

func (d *Daemon) stop(s *session) error {
	force := s.flags.Bool("force", false, "")
	return d.halt(s, "Stopping ", func(vm *instance) error {
		if vm.state() == stopped {
			return nil
		}
		if *force {
			vm.powerOff()
			return nil
		}
		return vm.shutDown()
	})
}

func (d *Daemon) suspend(s *session) error {
	return d.halt(s, "Suspending ", func(vm *instance) error {
		switch vm.state() {
		case running:
			vm.phase = suspended
			return errors.Join(vm.endMounts(), vm.guest.Freeze())
		case stopped:
			clear(vm.activeMounts)
			if d.driver == HCS {
				return refuse("Could not pause VM for suspend: the compute system is not running")
			}
		}
		return nil
	})
}

func (d *Daemon) halt(s *session, verb string, action func(*instance) error) error {
	names, err := s.parse()
	if err != nil {
		return err
	}
	names = orPrimary(names)
	err = s.spin(verb+subject(names), func() error { return d.forAll(names, false, action) })
	if err != nil {
		s.print(clearLine)
	}
	return err
}

// shutDown waits for the guest while it holds the event loop.
func (vm *instance) shutDown() error {
	const hint = "\nUse --force to power it off."
	switch vm.state() {
	case starting, restarting:
		return refuse("Cannot shut down instance %s while starting."+hint, vm.name)
	case suspended:
		return refuse("Cannot shut down suspended instance %s."+hint, vm.name)
	}
	vm.guest.PressPowerButton()
	select {
	case <-vm.guest.Off():
		vm.savedAsRunning = false
		clear(vm.activeMounts)
		return nil
	case <-time.After(shutdownLimit):
		return refuse("The QEMU process did not finish within %d milliseconds after being shutdown", shutdownLimit.Milliseconds())
	}
}

func (d *Daemon) delete(s *session) error {
	purge := s.flags.BoolP("purge", "p", false, "")
	names, err := s.parse()
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return usage("Name argument or --all is required")
	}
	return d.forAll(names, true, func(vm *instance) error {
		// The real daemon then waits for a lock that the mount, further up its own stack, holds.
		if vm.connecting {
			<-d.unstick
		}
		if *purge {
			return d.purge(vm)
		}
		if vm.state() == running {
			if err := vm.shutDown(); err != nil {
				return err
			}
		}
		vm.powerOff()
		vm.deleted = true
		return nil
	})
}
