package provider

import (
	"cmp"
	"fmt"
	"slices"

	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

// ForgetHost gives up the VMs of a host that is gone for good, and names them. Their Nodes are deleted.
// A name that it does not know has none.
func (p *Provider) ForgetHost(name string) (left []string, err error) {
	err = p.update(func() error {
		at := slices.IndexFunc(p.hosts, func(h *host) bool { return h.Name == name })
		if at < 0 {
			return nil
		}
		if why := p.signOfLife(p.hosts[at]); why != "" {
			return fmt.Errorf("%w: %s is not gone: %s", ErrInvalid, name, why)
		}
		left = p.giveUp(p.hosts[at])
		return nil
	})
	for _, vm := range left {
		err = cmp.Or(err, p.guests.Forget(vm))
	}
	return left, err
}

// signOfLife says why a host must not be forgotten, if it must not.
func (f *fleet) signOfLife(h *host) string {
	switch m := f.machines.controlPlane(); {
	case h.Local():
		return "it is this machine"
	case h.answers():
		return "it answers; take it out of the config, and run `up` and `rollout`"
	case h.err == nil:
		return "its Multipass is slow, or has not been asked yet; try again"
	case m != nil && m.Host == h.ID() && !m.Leaving() && f.cluster != nil:
		return "it has the control plane; run `down` first"
	}
	for _, m := range f.machinesOn(h) {
		if marks.Ready(f.nodes[m.Name]) {
			return "its node " + m.Name + " is Ready; mend the way to its Multipass"
		}
	}
	return ""
}

func (f *fleet) giveUp(h *host) (left []string) {
	for _, m := range f.machinesOn(h) {
		if m.MayHaveVM() {
			left = append(left, m.Name)
		}
		if in := f.instances.get(m.Instance); in != nil {
			f.dismiss(in, lifecycle.GoalDelete, "its host was forgotten")
		}
		f.machines.edit(m.Name).Forget()
	}
	return left
}
