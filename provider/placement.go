package provider

import (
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
	waiting bool
	// recipes are those whose templates are worth finishing now.
	recipes map[string]bool
}

func (f *fleet) demand() demand {
	d := demand{waiting: f.clock.now < f.quietUntil, recipes: map[string]bool{}}
	for _, in := range f.instances.rows {
		if m := f.machines.get(in.Machine); in.launching() && (m == nil || m.State == lifecycle.Planned) {
			d.recipes[f.groups[in.Group].Recipe] = true
		}
		d.waiting = d.waiting || in.launching()
	}
	if m := f.machines.controlPlane(); m != nil && m.State.Making() {
		d.waiting, d.recipes[m.Recipe] = true, true
	}
	return d
}

// place gives machines to the control plane and to requests, oldest first. Pools are filled when nobody waits.
func (f *fleet) place() {
	d := f.demand()
	hosts := capacity.Hosts{f.host(d)}
	controlPlane := source{lifecycle.RoleControlPlane, blueprint.ControlPlane}
	if f.wantsControlPlane && f.backoffs[controlPlane] == nil && f.machines.controlPlane() == nil {
		if _, err := f.placeOne(hosts, lifecycle.RoleControlPlane, f.groups[blueprint.ControlPlane]); err != nil {
			f.backoffs.fail(controlPlane, f.clock.now, err.Error())
		}
	}
	for _, in := range f.instances.all() {
		if f.cluster != nil && in.phase() == Pending && in.Machine == "" && f.clock.now >= f.request(in).notBefore {
			f.placeRequest(hosts, in)
		}
	}
	if f.cluster != nil && !d.waiting {
		f.fillPools(hosts)
	}
	f.planAwaitedTemplates(hosts)
}

func (f *fleet) placeRequest(hosts capacity.Hosts, in *instance) {
	switch m, err := f.placeOne(hosts, lifecycle.RoleNode, f.groups[in.Group]); {
	case err != nil && !f.awaitsDrain(in):
		f.fail(in, lifecycle.Failure{Code: lifecycle.OutOfResources, Message: err.Error()})
	case m == nil:
		f.request(in).waitingFor = "waiting for room in the host budget"
	default:
		f.bind(in, m)
	}
}

// placeOne returns nil while room is being made.
func (f *fleet) placeOne(hosts capacity.Hosts, role lifecycle.Role, group *blueprint.Group) (*lifecycle.Machine, error) {
	placement, err := hosts.Place(group.Name, capacity.Share(group.Shape))
	for _, spare := range placement.Evict {
		f.setGoal(f.machines.get(spare), lifecycle.GoalRemove)
	}
	switch {
	case err != nil, placement.Waits:
		return nil, err
	case placement.Standby != "":
		return f.machines.get(placement.Standby), nil
	default:
		return f.plan(role, lifecycle.GoalRun, group.Spec(placement.Host)), nil
	}
}

// planAwaitedTemplates plans a template for machines that would otherwise each install from scratch.
// It borrows their CPUs and memory, since they do not boot before it has stopped.
func (f *fleet) planAwaitedTemplates(hosts capacity.Hosts) {
	for _, m := range f.machines.all() {
		if m.State == lifecycle.Planned && !m.Leaving() {
			f.planTemplate(hosts, f.groups[m.Group], capacity.Share{})
		}
	}
}

// planTemplate plans one if the group lacks it, and the budget holds its disk and the given need.
// It has the group's CPUs and memory, so that its clones need no resizing.
func (f *fleet) planTemplate(hosts capacity.Hosts, group *blueprint.Group, need capacity.Share) {
	if !f.listing.backend.CanClone || !f.wantsTemplate(group.Recipe) || f.machines.template(group.Recipe) != nil ||
		f.backoffs.waits(source{lifecycle.RoleTemplate, group.Recipe}, f.clock.now) {
		return
	}
	need.Disk = f.groups.TemplateDisk(group.Recipe, f.wantsControlPlane)
	if host, fits := hosts.Reserve(need); fits {
		spec := group.Spec(host)
		spec.Shape.Disk, spec.Mounts = need.Disk, nil
		f.plan(lifecycle.RoleTemplate, lifecycle.GoalStop, spec)
	}
}

func (f *fleet) wantsTemplate(recipe string) bool {
	return f.config.Multipass.Clone && f.groups.Clones(recipe)
}

// plan records a new machine under a name that has never been used.
func (f *fleet) plan(role lifecycle.Role, goal lifecycle.Goal, spec lifecycle.Spec) *lifecycle.Machine {
	m := &lifecycle.Machine{Created: time.Now(), Spec: spec, Role: role, Goal: goal, State: lifecycle.Planned}
	kind := spec.Group
	if role == lifecycle.RoleTemplate {
		kind = string(role)
	}
	for m.Name == "" || f.machines.get(m.Name) != nil || f.listing.powers[m.Name] != "" || f.nodes[m.Name] != nil {
		m.Name = f.config.Cluster + "-" + kind + "-" + f.header().ID + "-" + randomText(suffixLength)
	}
	f.machines.put(m.Name, m)
	return m
}
