package provider

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/capacity"
	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

// Status reports on every group, instance and VM.
func (p *Provider) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	status := Status{Cluster: p.config.Cluster, Faults: p.faults.current(), Orphans: p.orphans()}
	r := report{p, p.observeCluster(), p.rooms(p.demand())}
	for _, in := range p.instances.all() {
		instance := r.instance(in)
		status.Instances = append(status.Instances, instance)
		if instance.Obstacle != "" {
			status.Problems = append(status.Problems, in.Machine+" is held: "+instance.Obstacle)
		}
	}
	for _, group := range p.Groups() {
		status.Groups = append(status.Groups, r.group(group, status.Instances))
	}
	for _, m := range p.machines.all() {
		if !m.Deleted() {
			status.Machines = append(status.Machines, r.machine(m))
		}
	}
	r.addHosts(&status)
	if p.storeError != nil {
		status.Problems = append(status.Problems, p.storeError.Error())
	}
	return status
}

// report puts one moment into words.
type report struct {
	*Provider
	whole lifecycle.Cluster
	room  rooms
}

func (r report) addHosts(status *Status) {
	var budgets []capacity.Share
	for _, h := range slices.DeleteFunc(slices.Clone(r.hosts), r.vacated) {
		room := r.room[h.ID()]
		status.Used = config.Budget(room.Used.Plus(capacity.Share(status.Used)))
		if !h.retired && (h.Local() || r.header().host(h.ID()).Driver != "") { // One that has never answered has no default yet.
			budgets = append(budgets, room.Budget)
		}
		if h.Local() {
			status.UsedByOthers = config.Budget(h.others)
		}
		if len(r.hosts) > 1 || h.Name != "" {
			described := HostStatus{Host: h.Host, Arch: r.header().host(h.ID()).Arch, Health: r.health(h), Retired: h.retired, Used: config.Budget(room.Used)}
			described.Budget = config.Budget(room.Budget)
			for _, group := range r.config.NodeGroups {
				if h.serves[group.Name] {
					described.Groups = append(described.Groups, group.Name)
				}
			}
			status.Hosts = append(status.Hosts, described)
		}
		for _, problem := range []error{h.backend.Unfit, h.err} {
			if problem != nil {
				status.Problems = append(status.Problems, problem.Error())
			}
		}
	}
	status.Budget = config.Budget(capacity.Together(budgets))
}

func (r report) group(group Group, instances []InstanceStatus) GroupStatus {
	status, sources := GroupStatus{Group: group}, []source{nodesOf(group.Name)}
	for _, h := range r.hostsOf(group.Name) {
		sources = append(sources, standbyOf(h.ID(), group.Name), templateOf(h.ID(), r.groups[group.Name].Recipe))
		if wanted, sum := h.standbyWanted(r.room[h.ID()], group.NodeGroup), &status.Wanted; r.health(h) != lifecycle.HostAway {
			sum.Running, sum.Suspended, sum.Stopped = sum.Running+wanted.Running, sum.Suspended+wanted.Suspended, sum.Stopped+wanted.Stopped
		}
	}
	failed := r.backoffs.first(sources...)
	status.LastError, status.LastErrorTime = failed.lastError, failed.failedOn
	for _, in := range instances {
		if in.Group == group.Name && in.Ready && in.Phase == Running {
			status.Ready++
		}
	}
	for _, m := range r.machines.all() {
		if m.Group != group.Name || m.State != lifecycle.Standby || !m.Spare() || r.health(r.hostOf(m)) == lifecycle.HostAway {
			continue
		}
		switch vm := r.vm(m.Name); {
		case vm.doing.busy():
		case m.Asleep(vm.power) && m.Goal == lifecycle.GoalSuspend:
			status.Waiting.Suspended++
		case m.Asleep(vm.power):
			status.Waiting.Stopped++
		case m.Goal == lifecycle.GoalRun && vm.power == lifecycle.PowerRunning && vm.done.Tend && vm.done.Prime:
			status.Waiting.Running++
		}
	}
	return status
}

func (r report) machine(m *lifecycle.Machine) MachineStatus {
	vm := r.vm(m.Name)
	status := MachineStatus{
		Name: m.Name, Host: r.hostOf(m).Name, Role: m.Role, Group: m.Group, Shape: m.Shape, Created: m.Created, Goal: m.Goal, State: m.State,
		Power: vm.power, Activity: cmp.Or(vm.doing.work, vm.asking.work).String(),
	}
	if r.health(r.hostOf(m)) == lifecycle.HostAway {
		status.Power, status.Activity = lifecycle.PowerUnknown, ""
	}
	if errs := r.errors(m); len(errs) > 0 {
		status.LastError = errs[0]
	}
	return status
}

// errors leaves out what a drain waits for, which is no fault.
func (r report) errors(m *lifecycle.Machine) []string {
	vm := r.vm(m.Name)
	all := slices.Concat([]string{vm.doing.lastError()}, m.MountErrors, slices.Sorted(maps.Values(m.Images)))
	if !vm.asking.last.Drains() {
		all = append(all, vm.asking.lastError())
	}
	return slices.DeleteFunc(all, func(message string) bool { return message == "" })
}

func (r report) instance(in *instance) InstanceStatus {
	m, node := r.machines.get(in.Machine), r.nodes[in.Machine]
	status := InstanceStatus{
		InstanceState: r.stateOf(in), Group: in.Group, Index: in.Index, Name: in.Machine,
		Address: marks.Address(node), Ready: marks.TakesPods(node), Held: marks.Held(node), Stranded: r.stranded(in), History: in.History,
		Outdated: r.differences(in), SetApart: r.setApart(in), InRollout: in.Replace != nil, Replaces: in.Replaces,
	}
	if m != nil && in.phase() != Failed {
		o, vm := r.observe(m, r.whole), r.vm(m.Name)
		status.Host = r.hostOf(m).Name
		status.Activity, status.Claims = cmp.Or(vm.doing.work, vm.asking.work).String(), r.claims.on(m.Name)
		status.Errors, status.Obstacle, status.Detail = r.errors(m), lifecycle.Obstacle(m, o), lifecycle.Next(m, o).Note
	}
	switch {
	case status.Obstacle != "":
		status.Detail = "held; see the problems"
	case in.established():
		status.Detail = r.nodeDetail(m, node, status.Detail)
	case in.launching() && node == nil && r.failureBefore(in) != nil:
		status.Detail = r.failureBefore(in).Error()
	case in.launching() && m == nil:
		status.Detail = r.request(in).waitingFor
	case in.launching() && r.observeTemplate(m) == lifecycle.TemplateComing && m.State == lifecycle.Planned:
		status.Detail += ": " + cmp.Or(r.vm(r.machines.template(m.Host, m.Recipe).Name).doing.work.String(), "queued")
	}
	return status
}

// failureBefore is that of the hosts which a request waits for.
func (r report) failureBefore(in *instance) error {
	if m := r.machines.get(in.Machine); m != nil {
		return r.hostOf(m).err
	}
	return allFailing(r.hostsOf(in.Group))
}

// nodeDetail says what is wrong with a node.
func (r report) nodeDetail(m *lifecycle.Machine, node *corev1.Node, note string) string {
	switch power := r.vm(m.Name).power; {
	case m.Goal != lifecycle.GoalRun, m.State == lifecycle.Stopped, power == lifecycle.PowerRunning && node == nil:
		return note
	case power != lifecycle.PowerRunning:
		return "the VM is " + power.String()
	case !marks.Ready(node):
		return "the Node is not Ready: " + marks.Complaint(node)
	case m.State != lifecycle.Serving:
		return note
	}
	return ""
}
