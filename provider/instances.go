package provider

import (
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
		if group.Min > 0 && !f.backoffs.waits(source{lifecycle.RoleNode, group.Name}, f.clock.now) {
			f.addInstances(group.Name, group.Min-len(f.members(group.Name)), true, "requested to keep the group at its minimum")
		}
	}
}

// tendInstance decides about an instance for which no VM decides.
func (f *fleet) tendInstance(in *instance) {
	m := f.machines.get(in.Machine)
	switch {
	case in.phase() == Draining && m == nil:
		f.drop(in)
	case in.phase() == Failed && in.Own && !f.backoffs.waits(source{lifecycle.RoleNode, in.Group}, f.clock.now):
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
	waited := f.clock.now - r.since
	switch {
	case f.groups[in.Group].Retired:
		f.fail(in, lifecycle.Failure{Code: lifecycle.LaunchFailed, Message: "its group is no longer in the config"})
	case min(waited, f.listing.failingFor(f.clock.now)) > f.multipassPatience():
		f.fail(in, lifecycle.Failure{Code: lifecycle.LaunchFailed, Message: f.listing.err.Error()})
	case unplaced && waited > f.timeouts().Launch:
		f.fail(in, lifecycle.Failure{Code: lifecycle.TimedOut, Message: lifecycle.Overdue(f.timeouts(), r.waitingFor)})
	}
}

// multipassPatience lets a request outlast a restart of the daemon.
func (f *fleet) multipassPatience() time.Duration { return 2 * f.timeouts().Answer() }

// fail leaves an instance in the target, with its cause and without its VM.
func (f *fleet) fail(in *instance, failure lifecycle.Failure) {
	f.instances.edit(in.ID).Failure = &failure
	f.enter(in, Failed, "Failed", failure.Message)
	f.backoffs.fail(source{lifecycle.RoleNode, in.Group}, f.clock.now, failure.Message)
	f.setGoal(f.machines.get(in.Machine), lifecycle.GoalRemove)
	if in.Replaces != "" {
		f.endRollout(in.Group)
	}
}
