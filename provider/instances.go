package provider

import (
	"slices"
	"time"

	"multipass-autoscaler/provider/lifecycle"
)

// instanceIDLength makes a repeat unthinkable: the autoscaler remembers deleted instances.
const instanceIDLength = 10

const providerIDScheme = "multipass://"

// request is what is known in memory of an instance that is not yet a node.
type request struct {
	// since starts again with the process, because nothing could be done while it was down.
	since time.Duration
	// naps is the clock's count when the instance last got another chance.
	naps int
	// notBefore and sabotaged are the work of rehearsed faults.
	notBefore time.Duration
	sabotaged bool
	// waitingFor tells users why the instance has no machine.
	waitingFor string
}

func (f *fleet) request(in *instance) *request {
	if f.requests[in.ID] == nil {
		f.requests[in.ID] = &request{since: f.clock.now, naps: f.clock.naps, waitingFor: "waiting for a VM"}
	}
	return f.requests[in.ID]
}

func (f *fleet) addInstances(group string, count int, own bool, why string) (ids []string) {
	taken := map[int]bool{}
	for _, in := range f.instances.rows {
		if in.Group == group {
			taken[in.Index] = true
		}
	}
	for index := 0; len(ids) < count; index++ {
		if taken[index] {
			continue
		}
		in := &instance{ID: providerIDScheme + f.config.Cluster + "/" + group + "/" + randomText(instanceIDLength), Group: group, Index: index, Own: own}
		f.instances.put(in.ID, in)
		f.enter(in, Pending, "Requested", why)
		f.applyFaults(in)
		ids = append(ids, in.ID)
	}
	return ids
}

func (f *fleet) keepMinimums() {
	for _, group := range f.config.NodeGroups {
		if group.Min > 0 && !f.backoffs.waits(nodesOf(group.Name), f.clock.now) {
			f.addInstances(group.Name, group.Min-len(slices.DeleteFunc(f.members(group.Name), f.stranded)), true, "requested to keep the group at its minimum")
		}
	}
}

// tendInstance decides about an instance for which no VM decides.
func (f *fleet) tendInstance(in *instance) {
	m := f.machines.get(in.Machine)
	switch {
	case in.phase() == Draining && m == nil:
		f.drop(in)
	case in.phase() == Failed && in.Own && !f.backoffs.waits(nodesOf(in.Group), f.clock.now):
		// The autoscaler deletes its own failures, and backs off only if it gets to see them.
		f.dismiss(in, lifecycle.GoalRemove, "failed instance cleared")
	case in.established() && m.Revision == nil && f.nodes[m.Name] != nil && !f.groups[in.Group].Retired:
		f.machines.edit(m.Name).Revision = f.groups[in.Group].RevisionOf(f.nodes[m.Name])
	case in.launching() && (m == nil || m.State == lifecycle.Planned):
		f.tendRequest(in, m == nil)
	}
}

func (f *fleet) tendRequest(in *instance, unplaced bool) {
	r := f.request(in)
	if unplaced && f.awaitsDrain(in) {
		r.since = f.clock.now
	}
	waited, hosts := f.clock.now-r.since, f.hostsOf(in.Group)
	mayAnswer := func(h *host) bool { return h.failingFor(f.clock.now) <= f.multipassPatience() }
	switch {
	case f.groups[in.Group].Retired:
		f.fail(in, lifecycle.Failure{Code: lifecycle.LaunchFailed, Message: "its group is no longer in the config"})
	case waited > f.multipassPatience() && len(hosts) > 0 && !slices.ContainsFunc(hosts, mayAnswer):
		f.fail(in, lifecycle.Failure{Code: lifecycle.LaunchFailed, Message: allFailing(hosts).Error()})
	case unplaced && waited > f.timeouts().Launch:
		f.fail(in, lifecycle.Failure{Code: lifecycle.TimedOut, Message: lifecycle.Overdue(f.timeouts(), r.waitingFor)})
	}
}

// fail leaves an instance in the target, with its cause and without its VM.
func (f *fleet) fail(in *instance, failure lifecycle.Failure) {
	f.instances.edit(in.ID).Failure = &failure
	f.enter(in, Failed, "Failed", failure.Message)
	f.backoffs.fail(nodesOf(in.Group), f.clock.now, failure.Message)
	f.setGoal(f.machines.get(in.Machine), lifecycle.GoalRemove)
	if in.Replaces != "" {
		f.endRollout(in.Group)
	}
}
