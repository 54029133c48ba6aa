package provider

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/capacity"
	"multipass-autoscaler/provider/lifecycle"
)

// host is what is known in memory of one Multipass daemon.
type host struct {
	config.Host
	listing
	driver Host
	// retired marks a host that has left the config, and still has VMs of ours.
	retired bool
	// serves holds the groups whose VMs it may have.
	serves map[string]bool
	// others is what the user's other clusters take of its budget.
	others capacity.Share
	// quietUntil ends the headStart of its newest node.
	quietUntil time.Duration
	// suspendFailures counts the VMs that have failed to suspend or to wake since one last woke.
	suspendFailures int
}

// addHosts takes those of the config, and then any that only the store knows.
func (f *fleet) addHosts(connect func(config.Host) Host) {
	add := func(settings config.Host, retired bool) {
		h := &host{Host: settings, driver: connect(settings), retired: retired, serves: map[string]bool{}, again: make(chan struct{}, 1)}
		f.hosts, f.hostByID[h.ID()] = append(f.hosts, h), h
	}
	for _, settings := range f.config.AllHosts() {
		add(settings, false)
	}
	for _, m := range f.machines.all() {
		if f.hostOf(m) == nil {
			record := f.header().host(m.Host)
			add(config.Host{Name: cmp.Or(m.Host, "local"), SSH: record.SSH, Command: record.Command}, true)
		}
	}
}

func (f *fleet) hostOf(m *lifecycle.Machine) *host { return f.hostByID[m.Host] }

func (f *fleet) hostsOf(group string) []*host {
	return slices.DeleteFunc(slices.Clone(f.hosts), func(h *host) bool { return !h.serves[group] })
}

func (f *fleet) machinesOn(h *host) []*lifecycle.Machine {
	return slices.DeleteFunc(slices.Clone(f.machines.all()), func(m *lifecycle.Machine) bool { return m.Host != h.ID() })
}

// vacated reports whether we have nothing more to do with a host.
func (f *fleet) vacated(h *host) bool { return h.retired && len(f.machinesOn(h)) == 0 }

// assignHosts gives a group only hosts of one architecture, since the autoscaler takes all its nodes to be alike.
// That is the group's own, or else that of the first host that it may use. It is empty where none is known.
func (f *fleet) assignHosts(group *blueprint.Group) (arch string) {
	arch = group.Arch
	for _, h := range f.hosts {
		own := f.header().host(h.ID()).Arch
		if h.serves[group.Name] = !h.retired && !group.Retired && group.MayUse(h.Host) && (own == "" || cmp.Or(arch, own) == own); h.serves[group.Name] {
			arch = cmp.Or(arch, own)
		}
	}
	return arch
}

// misplaced reports whether the config would not put a machine where it is.
func (f *fleet) misplaced(m *lifecycle.Machine) bool {
	h := f.hostOf(m)
	return m.Network != h.Network || h.retired || m.Role != lifecycle.RoleTemplate && !h.serves[m.Group]
}

// multipassPatience lets a request outlast a restart of the daemon.
func (f *fleet) multipassPatience() time.Duration { return 2 * f.timeouts().Answer() }

// hostFailure is nil unless a host has failed for too long to wait. Where there are others, nobody waits for one
// that cannot be reached at all.
func (f *fleet) hostFailure(h *host) error {
	if h.failingFor(f.clock.now) > f.multipassPatience() || len(f.hosts) > 1 && errors.Is(h.err, ErrUnreachable) {
		return h.err
	}
	return nil
}

func (f *fleet) health(h *host) lifecycle.Health {
	switch {
	case h.answers():
		return lifecycle.HostAnswers
	case len(f.hosts) > 1 && f.hostFailure(h) != nil:
		return lifecycle.HostAway
	default:
		return lifecycle.HostUnheard
	}
}

// allFailing returns the errors of the hosts if none of them answers.
func allFailing(hosts []*host) (errs error) {
	for _, h := range hosts {
		if h.err == nil {
			return nil
		}
		errs = errors.Join(errs, h.err)
	}
	return errs
}

// ForgetHost gives up the VMs of a host that is gone for good, and names them. Their Nodes are deleted.
func (p *Provider) ForgetHost(name string) (left []string, err error) {
	err = p.update(func() error {
		at := slices.IndexFunc(p.hosts, func(h *host) bool { return h.Name == name && !h.Local() })
		switch {
		case at < 0:
			return fmt.Errorf("%w: no host behind ssh is called %.80q; `status` lists the hosts", ErrInvalid, name)
		case p.hosts[at].err == nil:
			return fmt.Errorf("%w: %s has not failed, so its VMs would be left for nothing; take it out of the config, and run `up` and `rollout`", ErrInvalid, name)
		}
		left = p.giveUp(p.hosts[at])
		return nil
	})
	for _, vm := range left {
		err = cmp.Or(err, p.guests.Forget(vm))
	}
	return left, err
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
