package provider

import (
	"slices"
	"time"

	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/capacity"
	"multipass-autoscaler/provider/lifecycle"
)

const (
	suffixLength = 5
	// headStart is the least time for which a new node's first pods have the host to themselves, before the pools are
	// filled again. They get half as long as the join took, which is a measure of the host's speed.
	headStart = 2 * time.Second
)

// demand is what somebody is waiting for.
type demand struct {
	// hosts holds the IDs of those that are busy with a request, or may be about to be.
	hosts map[string]bool
	// templates are those that are worth finishing now.
	templates map[source]bool
}

func (f *fleet) demand() demand {
	d, unplaced := demand{map[string]bool{}, map[source]bool{}}, map[string]bool{}
	for _, in := range f.instances.rows {
		if m := f.machines.get(in.Machine); in.launching() && m == nil {
			unplaced[in.Group] = true
		} else if in.launching() {
			d.add(m.Host, m.Recipe, m.State == lifecycle.Planned)
		}
	}
	for group := range unplaced {
		for _, h := range f.hostsOf(group) {
			d.add(h.ID(), f.groups[group].Recipe, true)
		}
	}
	if m := f.machines.controlPlane(); m != nil && m.State.Making() {
		d.add(m.Host, m.Recipe, true)
	}
	for _, h := range f.hosts {
		d.hosts[h.ID()] = d.hosts[h.ID()] || f.startsFirstPods(h)
	}
	return d
}

// startsFirstPods stretches the headStart, within a limit, for as long as images are being pulled.
func (f *fleet) startsFirstPods(h *host) bool {
	overtime := f.clock.now - h.quietUntil
	return overtime < 0 || overtime < f.timeouts().Answer() && f.pulling != nil && f.pulling()
}

func (d demand) add(host, recipe string, needsTemplate bool) {
	d.hosts[host] = true
	if needsTemplate {
		d.templates[templateOf(host, recipe)] = true
	}
}

// place gives machines to the control plane and to requests, oldest first. Pools are filled where nobody waits.
func (f *fleet) place() {
	d := f.demand()
	rooms := f.rooms(d)
	if f.wantsControlPlane && f.backoffs[controlPlaneSource] == nil && f.machines.controlPlane() == nil {
		if _, err := f.placeOne(rooms, lifecycle.RoleControlPlane, f.groups[blueprint.ControlPlane]); err != nil {
			f.backoffs.fail(controlPlaneSource, f.clock.now, err.Error())
		}
	}
	for _, in := range f.instances.all() {
		if f.cluster != nil && in.phase() == Pending && in.Machine == "" && f.clock.now >= f.request(in).notBefore {
			f.placeRequest(rooms, in)
		}
	}
	for _, h := range f.hosts {
		if f.cluster != nil && h.answers() && !d.hosts[h.ID()] {
			f.fillPools(h, rooms[h.ID()])
		}
	}
	f.planAwaitedTemplates(rooms)
}

func (f *fleet) placeRequest(all rooms, in *instance) {
	switch m, err := f.placeOne(all, lifecycle.RoleNode, f.groups[in.Group]); {
	case err != nil && !f.awaitsDrain(in):
		f.fail(in, lifecycle.Failure{Code: lifecycle.OutOfResources, Message: err.Error()})
	case m == nil && !slices.ContainsFunc(f.hostsOf(in.Group), (*host).answers):
		f.request(in).waitingFor = "waiting for Multipass to answer"
	case m == nil:
		f.request(in).waitingFor = "waiting for room in the host budget"
	default:
		f.bind(in, m)
	}
}

// placeOne returns nil while room is being made, or a host may yet answer.
func (f *fleet) placeOne(all rooms, role lifecycle.Role, group *blueprint.Group) (*lifecycle.Machine, error) {
	hosts := f.hostsOf(group.Name)
	mayAnswer := slices.ContainsFunc(hosts, func(h *host) bool { return f.health(h) == lifecycle.HostUnheard })
	hosts = slices.DeleteFunc(hosts, func(h *host) bool { return !h.answers() })
	placement, err := all.of(hosts).Place(requestOf(group))
	for _, spare := range placement.Evict {
		f.setGoal(f.machines.get(spare), lifecycle.GoalRemove)
	}
	switch full := err != nil || len(hosts) == 0; {
	case full && !mayAnswer:
		return nil, f.shortage(all, group, nil)
	case full, placement.Waits:
		return nil, nil
	case placement.Standby != "":
		return f.machines.get(placement.Standby), nil
	default:
		return f.plan(role, lifecycle.GoalRun, group.Spec(hosts[placement.Host].Host)), nil
	}
}

// planAwaitedTemplates plans a template for machines that would otherwise each install from scratch.
// It borrows their CPUs and memory, since they do not boot before it has stopped.
func (f *fleet) planAwaitedTemplates(all rooms) {
	for _, m := range f.machines.all() {
		if m.State == lifecycle.Planned && !m.Leaving() && f.hostOf(m).answers() {
			f.planTemplate(f.hostOf(m), all[m.Host], f.groups[m.Group], capacity.Share{})
		}
	}
}

// planTemplate plans one if the host lacks it, and its budget holds the disk and the given need.
// It has the group's CPUs and memory, so that its clones need no resizing.
func (f *fleet) planTemplate(h *host, room *capacity.Host, group *blueprint.Group, need capacity.Share) {
	if !h.backend.CanClone || f.machines.template(h.ID(), group.Recipe) != nil || !f.wantsTemplate(h, group.Recipe) ||
		f.backoffs.waits(templateOf(h.ID(), group.Recipe), f.clock.now) {
		return
	}
	if need.Disk = f.groups.TemplateDisk(group.Recipe, f.wantsControlPlane); room.Reserve(need) {
		spec := group.Spec(h.Host)
		spec.Shape.Disk, spec.Mounts = need.Disk, nil
		f.plan(lifecycle.RoleTemplate, lifecycle.GoalStop, spec)
	}
}

func (f *fleet) wantsTemplate(h *host, recipe string) bool {
	return f.config.Multipass.Clone && f.groups.Clones(recipe, h.serves)
}

// plan records a new machine under a name that has never been used.
func (f *fleet) plan(role lifecycle.Role, goal lifecycle.Goal, spec lifecycle.Spec) *lifecycle.Machine {
	m := &lifecycle.Machine{Created: time.Now(), Spec: spec, Role: role, Goal: goal, State: lifecycle.Planned}
	kind := spec.Group
	if role == lifecycle.RoleTemplate {
		kind = string(role)
	}
	for m.Name == "" || f.machines.get(m.Name) != nil || f.listedOn(m.Name) != nil || f.nodes[m.Name] != nil {
		m.Name = f.config.Cluster + "-" + kind + "-" + f.header().ID + "-" + randomText(suffixLength)
	}
	f.machines.put(m.Name, m)
	return m
}
