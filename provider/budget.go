package provider

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/capacity"
	"multipass-autoscaler/provider/lifecycle"
)

// stuckAfter is how long a drain may be held up before nobody waits for its room.
const stuckAfter = time.Minute

// rooms describes each host, by its ID, to the package capacity.
type rooms map[string]*capacity.Host

func (f *fleet) rooms(d demand) rooms {
	all := rooms{}
	for _, h := range f.hosts {
		all[h.ID()] = &capacity.Host{
			Name: h.Name, Budget: capacity.Share(f.budget(h)), Others: h.others, Troubled: f.backoffs.waits(anythingOn(h.ID()), f.clock.now),
		}
	}
	var templates []*lifecycle.Machine
	for _, m := range f.machines.all() {
		room, spare := all[m.Host], capacity.Spare{Name: m.Name, Takes: f.takes(m), Keeps: f.keeps(m, d)}
		room.Used, room.Kept = room.Used.Plus(spare.Takes), room.Kept.Plus(spare.Keeps)
		switch {
		case m.Spare() && m.Role == lifecycle.RoleTemplate:
			templates = append(templates, m)
		case m.Spare():
			spare.Pool, spare.Readiness = capacity.Pool{Group: m.Group, Way: string(m.Goal)}, f.readiness(m)
			room.Spares = append(room.Spares, spare)
		case m.State.Making():
			room.Busy++
		}
	}
	// A template took minutes to make, so it yields last.
	for _, m := range templates {
		spare := capacity.Spare{Name: m.Name, Recipe: m.Recipe, Readiness: lifecycle.Planned.Progress(), Takes: f.takes(m), Keeps: f.keeps(m, d)}
		if m.State == lifecycle.Cloneable {
			spare.Readiness = lifecycle.Resizing.Progress() // A clone starts there, within seconds.
		}
		all[m.Host].Spares = append(all[m.Host].Spares, spare)
	}
	return all
}

func (r rooms) of(hosts []*host) (chosen capacity.Hosts) {
	for _, h := range hosts {
		chosen = append(chosen, r[h.ID()])
	}
	return chosen
}

func (f *fleet) budget(h *host) config.Budget {
	share := f.header().host(h.ID()).Share
	return config.Budget{CPUs: h.Budget.CPUs, Memory: cmp.Or(h.Budget.Memory, share.Memory), Disk: cmp.Or(h.Budget.Disk, share.Disk)}
}

func requestOf(group *blueprint.Group) capacity.Request {
	return capacity.Request{Group: group.Name, Recipe: group.Recipe, Shape: capacity.Share(group.Shape)}
}

// Prospects says for each group what a request would meet now.
func (p *Provider) Prospects() (prospects []Prospect) {
	p.mu.Lock()
	defer p.mu.Unlock()
	rooms := p.rooms(p.demand())
	for _, group := range p.Groups() {
		prospects = append(prospects, Prospect{group, p.nodeTemplates[group.Name], p.shortage(rooms, p.groups[group.Name], nil)})
	}
	return prospects
}

// shortage says why no host has room for one more node of a group, if none has. It counts a machine, if given, as gone.
func (f *fleet) shortage(all rooms, group *blueprint.Group, gone *lifecycle.Machine) error {
	var trial capacity.Hosts
	var reasons []string
	for _, h := range f.hostsOf(group.Name) {
		if f.health(h) == lifecycle.HostAway {
			reasons = append(reasons, h.err.Error())
			continue
		}
		room := all[h.ID()].Copy()
		if gone != nil && gone.Host == h.ID() {
			room.Kept = room.Kept.Minus(f.takes(gone))
		}
		trial = append(trial, room)
	}
	switch _, err := trial.Place(requestOf(group)); {
	case err != nil:
		reasons = append(strings.Split(err.Error(), "\n"), reasons...)
	case len(trial) > 0, group.Retired:
		return nil
	case len(reasons) == 0:
		return fmt.Errorf("none of the group's hosts is %s; change its arch or its hosts", group.Arch)
	}
	return errors.New(strings.Join(reasons, "; "))
}

func (f *fleet) used(h *host) (used capacity.Share) {
	for _, m := range f.machinesOn(h) {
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
	case m.Role == lifecycle.RoleTemplate && d.templates[sourceOf(m)]:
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
