package provider

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	drainActivity = "draining"
	// drainAttempt is short, so that the status soon says what a drain waits for, and --force soon counts.
	drainAttempt = 4 * time.Second
)

func (p *Provider) drainStep(in *instance) step {
	cluster, name, force := p.cluster, in.Machine, in.Force
	return step{activity: drainActivity, lane: drainLane, pause: tick, run: func(ctx context.Context) error {
		attempt, cancel := context.WithTimeout(ctx, drainAttempt)
		defer cancel()
		if err := cluster.Drain(attempt, name, force); err != nil {
			return err
		}
		return p.record(ctx, name, p.doom)
	}}
}

func (p *Provider) deleteStep(m *machine) step {
	if m.Stage == planned || m.Gone {
		return step{}
	}
	name := m.Name
	return step{activity: "deleting the VM", lane: removalLane, run: func(ctx context.Context) error { return p.deleteVM(ctx, name) }}
}

func (p *Provider) deleteVM(ctx context.Context, name string) error {
	err := p.machines.Delete(ctx, name)
	unseen := errors.Is(err, ErrNoSuchVM)
	if err != nil && !unseen {
		return err
	}
	return p.record(ctx, name, func(m *machine) {
		m.Doomed, m.Gone = true, true
		if !unseen {
			m.Unseen = time.Time{}
		} else if m.Unseen.IsZero() {
			m.Unseen = time.Now()
		}
		p.setPower(name, PowerAbsent)
	})
}

// forgetStep comes after the VM's deletion, so that no kubelet is left to register again.
func (p *Provider) forgetStep(name string) step {
	cluster := p.cluster
	return step{activity: "deleting the Node", lane: apiLane, run: func(ctx context.Context) error {
		return p.forget(ctx, cluster, name)
	}}
}

func (p *Provider) forget(ctx context.Context, cluster Cluster, name string) error {
	if err := errors.Join(cluster.DeleteNode(ctx, name), cluster.Revoke(ctx, name)); err != nil {
		return err
	}
	return p.record(ctx, name, func(m *machine) { m.Invited, m.Exposed = false, false })
}

// stray reports whether a Node is left of a VM that we deleted, as when its kubelet's registration
// reached the API server last.
func (p *Provider) stray(node *corev1.Node) bool {
	if m := p.vms.get(node.Name); m != nil && (!m.Gone || m.Exposed) {
		return false
	}
	return p.cluster != nil && p.host.answers() && p.host.listing[node.Name] == "" && !NodeReady(node) &&
		strings.HasPrefix(node.Spec.ProviderID, providerIDScheme) && strings.Contains(node.Name, "-"+p.header().ID+"-")
}

func (p *Provider) sweepStep(name string) step {
	cluster := p.cluster
	return step{activity: "deleting a stray Node", lane: apiLane, run: func(ctx context.Context) error {
		return cluster.DeleteNode(ctx, name)
	}}
}
