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
	stuckAfter    = time.Minute
	// deadAfter keeps a moment's NotReady, as after a host's sleep, from overriding a disruption budget.
	deadAfter = time.Minute
)

func (p *Provider) drainStep(in *instance) step {
	cluster, name, force, seemsDead := p.cluster, in.Machine, in.Force, p.seemsDead(in)
	return step{activity: drainActivity, lane: drainLane, pause: tick, run: func(ctx context.Context) error {
		// An attempt is short, so that the status soon says what a drain waits for, and --force soon counts.
		attempt, cancel := context.WithTimeout(ctx, p.timeouts().Glance())
		defer cancel()
		if seemsDead || force {
			// The watch can be behind, and only a node that is really dead may lose its pods unasked.
			// A forced removal does not wait for an API server that is away.
			node, err := cluster.Node(attempt, name)
			if err != nil && force && ctx.Err() == nil || err == nil && seemsDead && !NodeReady(node) {
				return p.record(ctx, name, p.doom)
			} else if err != nil {
				return err
			}
		}
		if err := cluster.Drain(attempt, name, force); err != nil {
			return err
		}
		return p.record(ctx, name, p.doom)
	}}
}

// seemsDead reports whether a drain would wait for a kubelet that is not there.
func (p *Provider) seemsDead(in *instance) bool {
	vm := p.vm(in.Machine)
	everReady := vm.readyUntil > 0 || in.History[len(in.History)-2].Phase == Running
	return !NodeReady(p.nodes[in.Machine]) && (!everReady || p.clock.now-vm.readyUntil > deadAfter)
}

// drainStuck reports whether a drain has been held up for so long that nobody should wait for it.
func (p *Provider) drainStuck(name string) bool {
	api := &p.vm(name).api
	return api.last == drainActivity && api.retry.failures >= max(1, int(stuckAfter/(p.timeouts().Glance()+tick)))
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
	missing := errors.Is(err, ErrNoSuchVM)
	if missing {
		err = p.checkDriver(ctx, nil)
	}
	if err != nil {
		return err
	}
	return p.record(ctx, name, func(m *machine) {
		m.Doomed, m.Gone, m.Unseen = true, true, time.Time{}
		if missing && m.Stage == creating {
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

// forget revokes once more, because a token whose request timed out may have been stored late.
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
		strings.Contains(node.Name, "-"+p.header().ID+"-")
}

func (p *Provider) sweepStep(name string) step {
	cluster := p.cluster
	return step{activity: "deleting a stray Node", lane: apiLane, run: func(ctx context.Context) error {
		return cluster.DeleteNode(ctx, name)
	}}
}
