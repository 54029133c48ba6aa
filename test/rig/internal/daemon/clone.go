//go:build linux

package daemon

import (
	"cmp"
	"fmt"
	"maps"
)

// clone copies the whole disk while it holds the event loop.
func (d *Daemon) clone(s *session) error {
	name := s.flags.StringP("name", "n", "", "")
	args, err := s.parse()
	if err != nil {
		return err
	}
	if len(args) != 1 {
		return usage("Please provide the name of the source instance.")
	}
	defer s.print(clearLine)
	var clone *instance
	err = s.spin("Cloning "+args[0], func() error {
		return d.request(func() error {
			clone, err = d.copyInstance(args[0], *name)
			return err
		})
	})
	if err == nil {
		s.print(fmt.Sprintf("Cloned from %s to %s.\n", args[0], clone.name))
	}
	return err
}

func (d *Daemon) copyInstance(from, name string) (*instance, error) {
	source, err := d.cloneSource(from)
	if err != nil {
		return nil, err
	}
	name = cmp.Or(name, fmt.Sprintf("%s-clone%d", from, source.clones+1))
	if !validName(name) {
		return nil, refuse("Invalid destination instance name: %s", name)
	}
	if err := d.checkUnused(name); err != nil {
		return nil, err
	}
	clone, err := d.create(name, source.settings, source.diskPath())
	if err != nil {
		return nil, err
	}
	clone.mounts = maps.Clone(source.mounts)
	source.clones++
	d.instances[name] = clone
	return clone, nil
}

func (d *Daemon) cloneSource(name string) (*instance, error) {
	vm, err := d.find(name, false)
	if err == nil && vm.state() != stopped {
		return nil, refuse("Multipass can only clone stopped instances.")
	}
	return vm, err
}
