package provider

import (
	"slices"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/capacity"
	"multipass-autoscaler/provider/lifecycle"
)

// stuckAfter is how long a drain may be held up before nobody waits for its room.
const stuckAfter = time.Minute

// host describes our one host to the package capacity.
func (f *fleet) host(d demand) *capacity.Host {
	host := &capacity.Host{Budget: capacity.Share(f.config.Budget), Others: f.others}
	var templates []capacity.Spare
	for _, m := range f.machines.all() {
		spare := capacity.Spare{Name: m.Name, Takes: f.takes(m), Keeps: f.keeps(m, d)}
		host.Used, host.Kept = host.Used.Plus(spare.Takes), host.Kept.Plus(spare.Keeps)
		if m.Spare() && m.Role == lifecycle.RoleTemplate {
			templates = append(templates, spare)
		} else if m.Spare() {
			spare.Pool, spare.Readiness = capacity.Pool{Group: m.Group, Way: string(m.Goal)}, f.readiness(m)
			host.Spares = append(host.Spares, spare)
		}
	}
	// A template took minutes to make, so it yields last.
	host.Spares = append(host.Spares, templates...)
	return host
}

// Prospects says for each group what a request would meet now.
func (p *Provider) Prospects() (prospects []Prospect) {
	p.mu.Lock()
	defer p.mu.Unlock()
	host := p.host(p.demand())
	for _, group := range p.Groups() {
		prospects = append(prospects, Prospect{group, p.nodeTemplates[group.Name], shortage(host, group.NodeGroup)})
	}
	return prospects
}

// shortage says what a host lacks for one more node of a group, if anything.
func shortage(host *capacity.Host, group config.NodeGroup) error {
	trial := *host
	trial.Spares = slices.Clone(host.Spares)
	_, err := capacity.Hosts{&trial}.Place(group.Name, capacity.Share(group.Shape))
	return err
}

func (f *fleet) used() (used capacity.Share) {
	for _, m := range f.machines.rows {
		used = used.Plus(f.takes(m))
	}
	return used
}

// takes is what a machine takes from the budget. A stopped node keeps its memory, so that it can start again.
func (f *fleet) takes(m *lifecycle.Machine) capacity.Share {
	switch power := f.vm(m.Name).power; {
	case m.Deleted():
		return capacity.Share{}
	case m.Asleep(power), m.State == lifecycle.Removing && power.Startable():
		return capacity.Share{Disk: footprint(m.Shape, m.Goal).Disk}
	default:
		return footprint(m.Shape, m.Goal)
	}
}

// footprint is what a VM takes while it runs, with the room on disk that its goal will need.
func footprint(shape config.Shape, goal lifecycle.Goal) capacity.Share {
	if goal == lifecycle.GoalSuspend {
		shape.Disk += shape.Memory
	}
	return capacity.Share(shape)
}

// keeps is what a machine will still take once it has been deleted, or has stopped, as it is about to.
func (f *fleet) keeps(m *lifecycle.Machine, d demand) capacity.Share {
	asking := &f.vm(m.Name).asking
	stuck := m.State == lifecycle.Draining && asking.retry.failures > 0 && f.clock.now-asking.since > stuckAfter
	switch {
	case m.Leaving() && !stuck:
		return capacity.Share{}
	case m.Role == lifecycle.RoleTemplate && d.recipes[m.Recipe]:
		return capacity.Share{Disk: m.Shape.Disk}
	default:
		return f.takes(m)
	}
}

// readiness ranks standby VMs, finished or not, by how soon they could be nodes.
func (f *fleet) readiness(m *lifecycle.Machine) int {
	vm := f.vm(m.Name)
	running := vm.power == lifecycle.PowerRunning
	switch {
	case f.outdated(m), m.Exists() && !vm.doing.busy() && !running && !vm.power.Startable():
		return capacity.Unusable
	case m.State != lifecycle.Standby, m.Goal == lifecycle.GoalStop:
		return m.State.Progress()
	case running && vm.doing.work != lifecycle.Suspend:
		return m.State.Progress() + 2
	case running, vm.power == lifecycle.PowerSuspended:
		return m.State.Progress() + 1
	default:
		return m.State.Progress()
	}
}
