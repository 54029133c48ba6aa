package provider

import (
	"cmp"
	"fmt"
	"time"
)

// firstPodTime is how long the pod that a node was requested for takes to start.
const firstPodTime = 3 * time.Second

// multipassPatience lets a request outlast a restart of the daemon.
func (p *Provider) multipassPatience() time.Duration { return 2 * p.timeouts().Answer() }

func (p *Provider) reviewInstance(in *instance) {
	m := p.vms.get(in.Machine)
	switch in.phase() {
	case Pending, Joining:
		p.reviewLaunch(in, m)
	case Running, Stopped:
		p.followPower(in)
		p.followHold(in)
	case Draining:
		if m == nil {
			p.removeInstance(in)
		} else if !m.Exposed || p.vm(m.Name).power == PowerStopped {
			p.doom(m)
		}
	case Failed:
		// The autoscaler deletes its own failures, and backs off only if it gets to see them.
		if in.Own && !p.backingOff(backoffKey{RoleNode, in.Group}) {
			p.dismiss(in, false, "failed instance cleared")
		}
	case Gone:
	}
}

func (p *Provider) request(in *instance) *request {
	if p.requests[in.ID] == nil {
		p.requests[in.ID] = &request{since: p.clock.now, naps: p.clock.naps}
	}
	return p.requests[in.ID]
}

func (p *Provider) reviewLaunch(in *instance, m *machine) {
	waited := p.clock.now - p.request(in).since
	group, node := p.groups[in.Group], p.nodes[in.Machine]
	switch {
	case in.phase() == Pending && node != nil && m.Stage == prepared:
		p.enter(in.ID, Joining, "Joining", "joining the cluster by itself")
	case in.phase() == Joining && node != nil && node.Spec.ProviderID != "" && node.Spec.ProviderID != in.ID:
		p.fail(in, Failure{JoinFailed, fmt.Sprintf("the Node registered with the provider ID %q, which cannot be changed; "+
			"make the image leave it empty", node.Spec.ProviderID)})
	case in.phase() == Joining && serving(node) && claimed(node):
		p.enter(in.ID, Running, "Ready", fmt.Sprintf("Ready %s after the request", time.Since(in.requested()).Round(100*time.Millisecond)))
		p.measure(m, node)
		if m.isClone() {
			delete(p.backoffs, m.strikesKey())
		}
		p.refillAfter = p.clock.now + firstPodTime
		p.forgive(backoffKey{RoleNode, in.Group}, p.request(in).since)
	case m != nil && len(m.MountErrors) > 0 && p.vm(m.Name).power == PowerRunning && !p.vm(m.Name).busy() && !serving(node):
		p.failOnMounts(in, m)
	case in.phase() == Pending && group.retired:
		p.giveUp(in, m, Failure{LaunchFailed, "its group is no longer in the config"})
	case waited > p.timeouts().Launch:
		p.giveUp(in, m, Failure{TimedOut, fmt.Sprintf("not Ready within %s (multipass.timeouts.launch): %s",
			p.timeouts().Launch, p.launchDetail(in))})
	case p.host.err != nil && min(waited, p.clock.now-p.host.failingSince) > p.multipassPatience() && (m == nil || m.Stage == planned):
		p.fail(in, Failure{LaunchFailed, p.host.err.Error()})
	}
}

// giveUp fails an instance. If it may have a Node, the API server is asked first: the watch can be behind.
func (p *Provider) giveUp(in *instance, m *machine, failure Failure) {
	if m == nil || !m.Exposed {
		p.fail(in, failure)
	} else if vm := p.vm(m.Name); !serving(p.nodes[m.Name]) {
		vm.suspicion = cmp.Or(vm.suspicion, &failure)
	}
}

// fail leaves an instance in the target, with its cause and without its VM.
func (p *Provider) fail(in *instance, failure Failure) {
	p.instances.edit(in.ID).Failure = &failure
	p.enter(in.ID, Failed, "Failed", failure.Message)
	p.backOff(backoffKey{RoleNode, in.Group}, failure.Message)
	if m := p.vms.get(in.Machine); m != nil {
		p.doom(m)
	}
}

// followPower moves a node between running and stopped as its VM does, whoever did that.
func (p *Provider) followPower(in *instance) {
	switch vm := p.vm(in.Machine); {
	case vm.guest.busy():
	case vm.power == PowerStopped && in.phase() == Running:
		p.enter(in.ID, Stopped, "Stopped", "the VM has stopped")
	case vm.power == PowerRunning && in.phase() == Stopped:
		in = p.instances.edit(in.ID)
		in.Parked, in.Waking = false, false
		p.enter(in.ID, Running, "Started", "the VM has started")
	case vm.power == PowerRunning && in.Waking:
		p.instances.edit(in.ID).Waking = false
	}
}

func (p *Provider) removeInstance(in *instance) {
	p.enter(in.ID, Gone, "Removed", "removed")
	if m := p.vms.get(in.Machine); m != nil {
		p.unbind(m)
	}
	p.instances.put(in.ID, nil)
}

func (p *Provider) keepMinimums() {
	for _, group := range p.config.NodeGroups {
		if group.Min > 0 && !p.backingOff(backoffKey{RoleNode, group.Name}) {
			if short := group.Min - len(p.members(group.Name)); short > 0 {
				p.addInstances(group.Name, short, true, "requested to keep the group at its minimum")
			}
		}
	}
}
