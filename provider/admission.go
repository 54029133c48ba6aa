package provider

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// A Node registers with startupTaint, and loses it once its guest has confirmed that a pod would work there.

// mountChecks is how often a new node may lack a mount before its launch fails.
const mountChecks = 3

func awaitsAdmission(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Spec.Taints, hasKey(startupTaint))
}

// serving reports whether a Node takes pods, or may have.
func serving(node *corev1.Node) bool { return NodeReady(node) && !awaitsAdmission(node) }

func admit(node *corev1.Node) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, hasKey(startupTaint))
}

func hasKey(key string) func(corev1.Taint) bool {
	return func(taint corev1.Taint) bool { return taint.Key == key }
}

// confirmStep is due before a Node's admission, and after each boot of a node with mounts.
func (p *Provider) confirmStep(m *machine) step {
	vm, node, cluster, name := p.vm(m.Name), p.nodes[m.Name], p.cluster, m.Name
	isNew := awaitsAdmission(node)
	switch {
	case vm.confirmed, vm.power != PowerRunning, m.Stage != prepared, node == nil:
		return step{}
	case isNew && !NodeReady(node), !isNew && len(m.Mounts) == 0:
		return step{}
	}
	needs := Needs{Mounts: m.guestDirs(), Network: isNew && p.groups[m.Group].Join}
	return step{activity: "checking its network and mounts", lane: upkeepLane, interruptible: true, run: func(ctx context.Context) (err error) {
		if needs.Network {
			lookup, cancel := context.WithTimeout(ctx, p.timeouts().Answer())
			defer cancel()
			if needs.DNS, err = cluster.DNSAddress(lookup); err != nil {
				return err
			}
		}
		return p.recordConfirmation(ctx, name, p.machines.Confirm(ctx, name, needs))
	}}
}

func (p *Provider) recordConfirmation(ctx context.Context, name string, outcome error) error {
	passed := outcome == nil || errors.Is(outcome, ErrUnconfirmed)
	err := p.insist(ctx, func() {
		m := p.vms.get(name)
		switch in := p.instances.get(m.Instance); {
		case passed:
			p.vm(name).confirmed = true
			p.setMountErrors(m, nil)
			if outcome != nil {
				p.warn(m, "NetworkUnconfirmed", outcome.Error())
			}
		case errors.Is(outcome, ErrMountFailed) && len(m.MountErrors) == 0 && in != nil &&
			(in.established() || p.vm(name).guest.retry.failures >= mountChecks):
			p.setMountErrors(m, []string{outcome.Error()})
		}
	})
	if passed {
		return err
	}
	return outcome
}
