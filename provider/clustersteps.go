package provider

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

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
		return p.editStep("labelling", m.Name, func(node *corev1.Node) { group.claim(node, claimant, p.config.Cluster, p.stateDir) })
	case awaitsAdmission(node) && vm.confirmed:
		return p.editStep("admitting", m.Name, admit)
	case in.launching() && vm.suspicion != nil:
		return p.verdictStep(m.Name)
	case in.launching():
		return p.earlyInviteStep(m)
	case node != nil && in.established():
		return p.markStep(in, node)
	}
	return step{}
}

// markStep keeps the marks on the Node of an established instance up to date.
func (p *Provider) markStep(in *instance, node *corev1.Node) step {
	switch halted := p.halted(in); {
	case halted && !secured(node):
		return p.editStep("cordoning", node.Name, hold)
	case !halted && held(node) && p.vm(node.Name).power == PowerRunning && NodeReady(node):
		return p.editStep("uncordoning", node.Name, release)
	case p.groups[in.Group].Autoscaling != nil && node.Annotations[StartedAnnotation] == "" &&
		(!settling(node) || time.Since(node.CreationTimestamp.Time) > p.timeouts().Launch):
		return p.editStep("labelling", node.Name, markStarted)
	case node.Annotations[StoreAnnotation] != p.stateDir && !p.ownedElsewhere(node):
		return p.editStep("labelling", node.Name, func(node *corev1.Node) {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, StoreAnnotation, p.stateDir)
		})
	}
	return step{}
}

func (p *Provider) editStep(activity, name string, edit func(*corev1.Node)) step {
	cluster := p.cluster
	return step{activity: activity, lane: apiLane, run: func(ctx context.Context) error {
		return cluster.EditNode(ctx, name, edit)
	}}
}

// verdictStep fails a suspect machine, unless it turns out to be a node that takes pods.
func (p *Provider) verdictStep(name string) step {
	vm, cluster := p.vm(name), p.cluster
	failure, seenReady := *vm.suspicion, NodeReady(p.nodes[name])
	return step{activity: "checking the Node", lane: apiLane, run: func(ctx context.Context) error {
		node, err := cluster.Node(ctx, name)
		if err != nil {
			return err
		}
		if serving(node) || NodeReady(node) && !seenReady {
			return p.record(ctx, name, func(m *machine) {
				// The watch is behind, and the Node's admission has had no chance yet.
				if in := p.instances.get(m.Instance); in != nil && in.launching() {
					p.request(in).since = p.clock.now
				}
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
