//go:build linux

package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"multipass-autoscaler/test/rig/internal/guest"
)

// connectTime is how long the real daemon runs other commands inside a mount, while sshfs connects.
const connectTime = 200 * time.Millisecond

var errNoSSHFS = errors.New("the guest cannot get sshfs")

func (d *Daemon) mount(s *session) error {
	args, err := s.parse()
	if err != nil {
		return err
	}
	if len(args) != 2 {
		return usage("The rig mounts one source on one target")
	}
	source, err := s.hostPath(args[0])
	if err == nil {
		_, err = os.Stat(source)
	}
	if err != nil {
		return usage("Source path %q does not exist", args[0])
	}
	name, target, _ := strings.Cut(args[1], ":")
	if target == "" {
		target = source
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join("/home/ubuntu", target)
	}
	defer s.print(clearLine + clearLine)
	return d.request(func() error {
		if vm := d.instances[name]; vm != nil && !vm.deleted {
			return d.addMount(vm, source, target)
		}
		return following("instance '" + name + "' does not exist")
	})
}

// addMount holds the event loop while a running guest installs its snap, and keeps the entry if that fails.
func (d *Daemon) addMount(vm *instance, source, target string) error {
	if vm.mounts[target] != "" {
		return following(fmt.Sprintf("%q is already mounted in '%s'", target, vm.name))
	}
	vm.mounts[target] = source
	if vm.state() != running {
		return nil
	}
	if installSSHFS(vm.guest) != nil {
		return refuse("%s", sshfsComplaint(vm.name))
	}
	vm.connecting = true
	<-d.loop
	time.Sleep(connectTime)
	d.loop <- struct{}{}
	vm.connecting = false
	if err := vm.activate(target); err != nil {
		return following(fmt.Sprintf("error mounting %q: %v", target, err))
	}
	return nil
}

func installSSHFS(g *guest.Guest) error {
	if g.Command(context.Background(), "sh", "-c", "snap list multipass-sshfs || sudo snap install multipass-sshfs").Run() != nil {
		return errNoSSHFS
	}
	return nil
}

func sshfsComplaint(vm string) string {
	return "Error enabling mount support in '" + vm + "'\n\nPlease install the 'multipass-sshfs' snap manually inside the instance."
}

// activate drops a mount that fails.
func (vm *instance) activate(target string) error {
	if err := vm.guest.Mount(vm.mounts[target], target); err != nil {
		delete(vm.mounts, target)
		return err
	}
	vm.activeMounts[target] = true
	return nil
}

func (vm *instance) endMounts() (err error) {
	for target := range vm.activeMounts {
		err = errors.Join(err, vm.guest.Command(context.Background(), "sudo", "sh", "-c", `! mountpoint -q "$0" || umount --lazy "$0"`, target).Run())
	}
	clear(vm.activeMounts)
	return err
}

// startMounts follows a boot. It passes over a mount that is still taken for active, which then stays empty.
func (d *Daemon) startMounts(vm *instance, g *guest.Guest, warn func(string)) error {
	var due []string
	err := d.request(func() error {
		for target := range vm.mounts {
			if !vm.activeMounts[target] {
				due = append(due, target)
			}
		}
		return nil
	})
	if err != nil || due == nil {
		return err
	}
	if installSSHFS(g) != nil {
		return following(sshfsComplaint(vm.name))
	}
	return d.request(func() error {
		for _, target := range due {
			if err := vm.activate(target); err != nil {
				warn(fmt.Sprintf("Removing mount \"%s\" from '%s': %v\n", target, vm.name, err))
			}
		}
		return nil
	})
}
