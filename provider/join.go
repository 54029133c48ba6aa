package provider

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func (p *Provider) joinStep(in *instance, m *machine) step {
	vm, group, cluster, name, id := p.vm(m.Name), p.groups[m.Group], p.cluster, m.Name, in.ID
	if !group.Join || m.Stage != prepared || vm.power != PowerRunning || vm.joined || p.nodes[name] != nil ||
		vm.api.activity == inviteActivity {
		return step{}
	}
	sabotaged, pauses := p.request(in).sabotaged, p.clock.pauses
	return step{activity: "joining", lane: requestLane, interruptible: true, run: func(ctx context.Context) error {
		err := p.record(ctx, name, func(m *machine) {
			m.expose()
			if m.Instance == id && p.instances.get(id).phase() == Pending {
				p.enter(id, Joining, "Joining", "joining the cluster")
			}
		})
		if err != nil {
			return err
		}
		// Without the API server there is no token, which is no fault of the VM's: the step is tried again.
		invitation, err := p.invitation(ctx, cluster, name)
		if err != nil {
			return err
		}
		if sabotaged {
			err = errors.New("kubeadm join failed (a rehearsed fault)")
		} else {
			err = p.machines.Join(ctx, name, group.registration(id), invitation)
		}
		p.note(func() {
			vm.joined, vm.clockSetAt = true, pauses
			if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
				vm.suspicion = &Failure{JoinFailed, "joining: " + err.Error()}
			}
		})
		return nil
	}}
}

// upkeepStep returns what Multipass is to do for a node that has been Ready.
func (p *Provider) upkeepStep(in *instance, m *machine) step {
	name, power, node := m.Name, p.vm(m.Name).power, p.nodes[m.Name]
	switch {
	case in.Waking && power.startable():
		return p.startStep(name)
	case in.Parked && in.phase() == Running && power != PowerStopped:
		if node != nil && !secured(node) {
			return step{}
		}
		return step{activity: "stopping", lane: upkeepLane, run: func(ctx context.Context) error { return p.stop(ctx, name) }}
	case power == PowerRunning && node == nil:
		// The pause gives the restarted kubelet time to register.
		return step{
			activity: "registering again", lane: upkeepLane, interruptible: true, pause: p.timeouts().Answer(),
			run: func(ctx context.Context) error { return p.machines.Reregister(ctx, name) },
		}
	}
	return p.careStep(m)
}

// careStep returns what a VM in service still needs.
func (p *Provider) careStep(m *machine) step {
	name, vm, pauses := m.Name, p.vm(m.Name), p.clock.pauses
	if next := p.imageStep(m, upkeepLane); next.run != nil || p.cluster == nil || vm.power != PowerRunning || vm.clockSetAt == pauses {
		return next
	}
	return step{activity: "setting the clock", lane: upkeepLane, interruptible: true, run: func(ctx context.Context) error {
		if err := p.machines.SetClock(ctx, name); err != nil {
			return err
		}
		p.note(func() { vm.clockSetAt = pauses })
		return nil
	}}
}

// nextClusterStep returns what the API server is to do next for a machine.
func (p *Provider) nextClusterStep(m *machine) step {
	in, vm, node := p.instances.get(m.Instance), p.vm(m.Name), p.nodes[m.Name]
	switch {
	case m.Gone && m.Exposed:
		return p.forgetStep(m.Name)
	case m.Invited && (in == nil || !in.launching()) && !vm.guest.busy():
		return p.revokeStep(m.Name)
	case m.Doomed || in == nil:
	case in.phase() == Draining:
		return p.drainStep(in)
	case node != nil && !claimed(node) && (node.Spec.ProviderID == "" || node.Spec.ProviderID == in.ID):
		group, claimant := p.groups[in.Group], *in
		return p.editStep("labelling", m.Name, func(node *corev1.Node) { group.claim(node, claimant, p.config.Cluster) })
	case in.launching() && vm.suspicion != nil:
		return p.verdictStep(m.Name)
	case in.launching():
		return p.earlyInviteStep(m)
	case node == nil:
	case p.groups[in.Group].Autoscaling != nil && in.established() && node.Annotations[StartedAnnotation] == "" &&
		(!settling(node) || time.Since(node.CreationTimestamp.Time) > p.timeouts().Launch):
		return p.editStep("labelling", m.Name, markStarted)
	case in.Parked || in.phase() == Stopped || vm.power.interrupted():
		if !secured(node) {
			return p.editStep("cordoning", m.Name, hold)
		}
	case held(node) && vm.power == PowerRunning && NodeReady(node):
		return p.editStep("uncordoning", m.Name, release)
	}
	return step{}
}

func (p *Provider) editStep(activity, name string, edit func(*corev1.Node)) step {
	cluster := p.cluster
	return step{activity: activity, lane: apiLane, run: func(ctx context.Context) error {
		return cluster.EditNode(ctx, name, edit)
	}}
}

// verdictStep fails a suspect machine, unless it turns out to be a Ready node.
func (p *Provider) verdictStep(name string) step {
	vm, cluster := p.vm(name), p.cluster
	failure := *vm.suspicion
	return step{activity: "checking the Node", lane: apiLane, run: func(ctx context.Context) error {
		node, err := cluster.Node(ctx, name)
		if err != nil {
			return err
		}
		if NodeReady(node) {
			return p.record(ctx, name, func(m *machine) {
				if vm.suspicion = nil; m.Stage.progress() < installed.progress() {
					m.Stage = installed
					p.warn(m, "VMFailed", "the node is Ready in spite of this: "+failure.Message)
				}
			})
		}
		// One attempt only: a verdict that had to wait for the disk would be out of date.
		return p.update(func() error {
			p.machineFailed(name, failure)
			return nil
		})
	}}
}
