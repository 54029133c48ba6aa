//go:build linux

package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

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
			return vm.mount(source, target)
		}
		return following("instance '" + name + "' does not exist")
	})
}

func (vm *instance) mount(source, target string) error {
	if vm.mounts[target] != "" {
		return following(fmt.Sprintf("%q is already mounted in '%s'", target, vm.name))
	}
	if vm.state() == running {
		if err := vm.guest.Mount(source, target); err != nil {
			return following(fmt.Sprintf("error mounting %q: %v", target, err))
		}
	}
	vm.mounts[target] = source
	return nil
}
