//go:build linux

package daemon

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"multipass-autoscaler/test/rig/internal/guest"
)

const (
	starting   = "Starting"
	unknown    = "Unknown"
	running    = "Running"
	restarting = "Restarting"
	suspended  = "Suspended"
	stopped    = "Stopped"
	deleted    = "Deleted"
)

type image struct {
	disk    string
	release string
}

// settings is what a clone takes over from its source.
type settings struct {
	image    image
	cpus     int
	memory   int64
	disk     int64
	userData []byte
	timeZone string
	bridged  bool
	// mounts maps guest directories to host directories.
	mounts map[string]string
}

type instance struct {
	settings
	name       string
	dir        string
	address    netip.Addr
	lanAddress netip.Prefix
	clones     int
	deleted    bool
	// guest is the latest boot, and phase its state while it has power.
	guest *guest.Guest
	phase string
	// savedAsRunning lasts from a boot until a command stops the instance.
	savedAsRunning bool
	// activeMounts outlasts every end of a boot but a gentle stop or a reboot.
	activeMounts map[string]bool
	// connecting is set while a mount lets other commands run.
	connecting bool
}

func (vm *instance) state() string {
	switch {
	case vm.deleted:
		return deleted
	case vm.guest != nil && vm.guest.Rebooted():
		return restarting
	case vm.guest == nil || vm.guest.IsOff():
		return stopped
	}
	return vm.phase
}

func (vm *instance) diskPath() string { return filepath.Join(vm.dir, "disk.img") }
func (vm *instance) seedPath() string { return filepath.Join(vm.dir, "seed") }

func (vm *instance) powerOff() {
	if vm.guest != nil {
		vm.guest.PowerOff()
	}
	vm.savedAsRunning = false
}

// create writes an instance's files, with a copy of a disk. It does not list the instance.
func (d *Daemon) create(name string, with settings, disk string) (*instance, error) {
	dir, err := os.MkdirTemp(d.dir, "instance_")
	if err != nil {
		return nil, err
	}
	vm := &instance{settings: with, name: name, dir: dir, activeMounts: map[string]bool{}}
	if err := errors.Join(vm.writeSeed(), guest.CopyDisk(disk, vm.diskPath())); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return vm, nil
}

func (d *Daemon) purge(vm *instance) error {
	vm.powerOff()
	delete(d.instances, vm.name)
	return os.RemoveAll(vm.dir)
}

func validName(name string) bool {
	return regexp.MustCompile(`^[a-zA-Z]([a-zA-Z0-9-]*[a-zA-Z0-9])?$`).MatchString(name)
}

func (d *Daemon) checkUnused(name string) error {
	if d.instances[name] != nil {
		return fmt.Errorf("instance %q already exists", name)
	}
	if _, ok := d.preparing.Load(name); ok {
		return fmt.Errorf("instance %q is being prepared", name)
	}
	return nil
}

// find refuses a deleted instance unless told otherwise.
func (d *Daemon) find(name string, evenDeleted bool) (*instance, error) {
	vm := d.instances[name]
	switch {
	case vm == nil:
		return nil, fmt.Errorf("instance %q does not exist", name)
	case vm.deleted && !evenDeleted:
		return nil, fmt.Errorf("instance %q is deleted", name)
	}
	return vm, nil
}

// forAll acts on the named instances, on the event loop. One bad name spares them all.
func (d *Daemon) forAll(names []string, evenDeleted bool, action func(*instance) error) error {
	return d.request(func() error {
		var vms []*instance
		var problems []string
		for _, name := range names {
			vm, err := d.find(name, evenDeleted)
			if err != nil {
				problems = append(problems, err.Error())
			}
			vms = append(vms, vm)
		}
		if problems != nil {
			return following(strings.Join(problems, "\n"))
		}
		return each(vms, action)
	})
}
