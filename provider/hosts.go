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
			add(config.Host{Name: cmp.Or(m.Host, "local"), SSH: cmp.Or(record.SSH, m.Host), Command: record.Command}, true)
		}
	}
}

// checkHostNames refuses a host under a new name, whose VMs would count toward no budget.
func (f *fleet) checkHostNames() error {
	for _, old := range f.hosts {
		if at := slices.IndexFunc(f.hosts, func(h *host) bool { return h.SSH == old.SSH }); f.hosts[at] != old {
			return fmt.Errorf("the host at %s has VMs under the name %s, not %s; change its name back", old.SSH, old.Name, f.hosts[at].Name)
		}
	}
	return nil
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
// That is the group's own, or else that of its VMs, or else that of its first host that has told. It can be empty.
func (f *fleet) assignHosts(group *blueprint.Group) (arch string) {
	arch = group.Arch
	for _, m := range f.machines.all() {
		if h := f.hostOf(m); arch == "" && m.Group == group.Name && !h.retired && group.MayUse(h.Host) {
			arch = f.header().host(h.ID()).Arch
		}
	}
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

// hostFailure is nil unless a host has failed for too long to wait. Where there are others, one that cannot be
// reached at all gets only the time to get over a dropped connection.
func (f *fleet) hostFailure(h *host) error {
	patience := f.multipassPatience()
	if len(f.hosts) > 1 && errors.Is(h.err, ErrUnreachable) {
		patience = f.timeouts().Glance()
	}
	if h.failingFor(f.clock.now) > patience {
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
