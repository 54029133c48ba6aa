package provider

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"multipass-autoscaler/provider/lifecycle"
)

// templateStrikes is how often in a row its clones may fail before a template is made again.
const templateStrikes = 3

// advance makes the changes that lifecycle asks for, until it asks for work or nothing.
func (f *fleet) advance(m *lifecycle.Machine, cluster lifecycle.Cluster) (lifecycle.Action, lifecycle.Observed) {
	for {
		o := f.observe(m, cluster)
		action := lifecycle.Next(m, o)
		if !action.Changes() {
			return action, o
		}
		f.machines.edit(m.Name).Apply(action, o)
		f.carryOut(action.Verdict, m, action.Failure, o)
		f.followState(m)
		if m.State == lifecycle.Gone {
			f.machines.put(m.Name, nil)
			return lifecycle.Action{}, o
		}
	}
}

// carryOut does to a machine's request, and to its source, what a verdict means.
func (f *fleet) carryOut(verdict lifecycle.Verdict, m *lifecycle.Machine, failure lifecycle.Failure, o lifecycle.Observed) {
	in := f.instances.get(m.Instance)
	switch verdict {
	case lifecycle.Reprieved:
		f.vm(m.Name).failed, f.vm(m.Name).check = failedWork{}, lifecycle.Unasked
		f.request(in).since = f.clock.now
	case lifecycle.Returned:
		f.unbind(m)
		f.fail(in, failure)
	case lifecycle.Replaced:
		if o.Unreached { // Its listings may work while all else fails.
			f.backoffs.fail(anythingOn(m.Host), f.clock.now, failure.Message)
			if m.Instance == "" {
				f.backoffs.fail(sourceOf(m), f.clock.now, failure.Message)
			}
		}
		f.requeue(m, failure.Message)
	case lifecycle.Faulty:
		source := standbyOf(m.Host, m.Group)
		if o.Failed == lifecycle.Clone {
			source = templateOf(m.Host, m.Recipe)
		}
		f.backoffs.fail(source, f.clock.now, failure.Message)
		f.strikeTemplate(m, failure, o)
		f.requeue(m, failure.Message)
	case lifecycle.Failed:
		if !o.Request.Rehearsed {
			f.backoffs.fail(anythingOn(m.Host), f.clock.now, failure.Message)
		}
		f.strikeTemplate(m, failure, o)
		if in != nil {
			f.fail(in, failure)
		} else {
			f.warn(m, "VMFailed", failure.Message)
			f.backoffs.fail(sourceOf(m), f.clock.now, failure.Message)
		}
	case lifecycle.Vanished:
		f.warn(m, "VMLost", failure.Message)
		f.dismiss(in, lifecycle.GoalRemove, failure.Message)
	}
}

// requeue has a machine's request, if it has one, wait for another.
func (f *fleet) requeue(m *lifecycle.Machine, why string) {
	f.warn(m, "VMReplaced", "replacing the VM: "+why)
	if in := f.instances.get(m.Instance); in != nil {
		f.unbind(m)
		f.request(in).naps = f.clock.naps
		f.enter(in, Pending, "Requested", "waiting for another VM")
	}
}

// strikeTemplate replaces a template whose clones keep failing: it may be spoiled in a way that no listing shows.
func (f *fleet) strikeTemplate(clone *lifecycle.Machine, failure lifecycle.Failure, o lifecycle.Observed) {
	template := f.machines.template(clone.Host, clone.Recipe)
	blameless := o.Request.Rehearsed || failure.Code == lifecycle.OutOfResources || o.Failed == lifecycle.Suspend || o.Failed == lifecycle.Resume
	if template == nil || !clone.Cloned() || blameless {
		return
	}
	if strikes := f.backoffs.fail(clonesOf(clone), f.clock.now, failure.Message); strikes >= templateStrikes {
		f.warn(template, "VMReplaced", "replacing the VM: its clones keep failing: "+failure.Message)
		f.setGoal(template, lifecycle.GoalRemove)
		delete(f.backoffs, clonesOf(clone))
	}
}

// followState is called after each change of a machine's state. The phase of its instance follows from that.
func (f *fleet) followState(m *lifecycle.Machine) {
	in := f.instances.get(m.Instance)
	switch {
	case m.State == lifecycle.Resizing:
		delete(f.backoffs, templateOf(m.Host, m.Recipe))
	case in == nil && (m.State == lifecycle.Standby && m.Goal != lifecycle.GoalSuspend || m.State == lifecycle.Initializing):
		delete(f.backoffs, sourceOf(m))
	case in == nil:
	case m.State == lifecycle.Gone, m.State == lifecycle.Watching, m.State == lifecycle.Deferred:
		f.unbind(m)
	case m.State == lifecycle.Joining:
		if m.Revision == nil {
			f.machines.edit(m.Name).Revision = f.groups[m.Group].Revision
		}
		f.enter(in, Joining, "Joining", "joining the cluster")
	case m.State == lifecycle.Serving && in.launching():
		f.welcome(in, m)
	case m.State == lifecycle.Stopped:
		f.enter(in, Stopped, "Stopped", "the VM has stopped")
	case m.State == lifecycle.Stranded:
		f.warn(m, "HostAway", "its pods may get another node: "+f.hostOf(m).err.Error())
	case m.State == lifecycle.Held:
		f.enter(in, Running, "Started", "the VM has started")
	}
}

// welcome learns from a new node.
func (f *fleet) welcome(in *instance, m *lifecycle.Machine) {
	took, joining := time.Since(in.requested()), time.Since(in.History[len(in.History)-1].At)
	f.enter(in, Running, "Ready", fmt.Sprintf("Ready %s after the request", took.Round(100*time.Millisecond)))
	f.events[len(f.events)-1].ReadyAfter = took
	f.hostOf(m).quietUntil = f.clock.now + min(max(headStart, joining/2), f.timeouts().Answer())
	delete(f.backoffs, anythingOn(m.Host))
	f.backoffs.forgive(nodesOf(m.Group), f.request(in).since)
	if m.Cloned() {
		delete(f.backoffs, clonesOf(m))
	}
	group := f.groups[m.Group]
	seen := group.Measure(f.nodes[m.Name], m.Shape, f.cluster.Reserved())
	if seen.Allocatable.Memory > 0 && group.OffersAlike(m) && !equality.Semantic.DeepEqual(seen, f.header().Measured[m.Group]) {
		f.editHeader().Measured = with(f.header().Measured, m.Group, seen)
	}
}
