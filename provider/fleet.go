package provider

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/golang/glog"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
)

// Park powers off every running VM, the control plane last. Run must not be running.
func (p *Provider) Park(ctx context.Context) error {
	awake := func(m *machine) bool {
		power := p.vm(m.Name).power
		return power == PowerRunning || power == PowerUnknown
	}
	err := p.watchingHost(ctx, func() error {
		return errors.Join(
			p.each(ctx, p.stop, func(m *machine) bool { return awake(m) && m.Role != RoleControlPlane }),
			p.each(ctx, p.stop, func(m *machine) bool { return awake(m) && m.Role == RoleControlPlane }),
		)
	})
	if err == nil && p.neighbours != nil {
		p.note(func() { p.neighbours(config.Budget{Disk: p.used().Disk}) })
	}
	return err
}

// Resume starts the control plane, and every node that StopNode did not stop. It starts none, and returns
// ErrNoRoom, if other clusters have taken their memory meanwhile. Run must not be running.
func (p *Provider) Resume(ctx context.Context) error {
	due := func(m *machine) bool {
		in := p.instances.get(m.Instance)
		wanted := m.Role == RoleControlPlane || in != nil && !in.Parked
		return wanted && m.exists() && !m.Doomed && p.vm(m.Name).power.startable()
	}
	return p.watchingHost(ctx, func() error {
		if err := p.reclaimMemory(due); err != nil {
			return err
		}
		return p.each(ctx, p.powerOn, due)
	})
}

func (p *Provider) reclaimMemory(due func(*machine) bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shareHost()
	used, controlPlane := p.used(), p.controlPlane()
	if controlPlane == nil || !due(controlPlane) || p.others.Memory == 0 || p.affordable(share{}, share{Memory: used.Memory}) {
		return nil
	}
	p.neighbours(config.Budget{Disk: used.Disk})
	return fmt.Errorf("%w: the VMs need %s of memory, and your other clusters take %s of the %s that all have by default; stop one, or set budget.memory",
		ErrNoRoom, used.Memory, p.others.Memory, p.config.Budget.Memory)
}

// Evacuate drains every running node of a cluster that will outlive them. If that fails, they take pods again,
// so that the user can still change their mind. Run must not be running.
func (p *Provider) Evacuate(ctx context.Context, cluster Cluster, force bool) error {
	if err := p.update(func() error { return p.bindTo(cluster.UID()) }); err != nil {
		return err
	}
	var cordoned sync.Map
	cordon := func(ctx context.Context, name string) error {
		return cluster.EditNode(ctx, name, func(node *corev1.Node) {
			if !node.Spec.Unschedulable {
				cordoned.Store(name, true)
			}
			node.Spec.Unschedulable = true
		})
	}
	drain := func(ctx context.Context, name string) error {
		if node, err := cluster.Node(ctx, name); !NodeReady(node) {
			return err
		}
		return cluster.Drain(ctx, name, force)
	}
	uncordon := func(ctx context.Context, name string) error {
		if _, byUs := cordoned.Load(name); !byUs {
			return nil
		}
		return cluster.EditNode(ctx, name, func(node *corev1.Node) { node.Spec.Unschedulable = false })
	}
	eachNode := func(ctx context.Context, limit time.Duration, do func(context.Context, string) error) error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return p.each(ctx, do, func(m *machine) bool { return m.Exposed && !m.Doomed })
	}
	// All are cordoned first, or a pod would move from one to the next.
	err := eachNode(ctx, p.timeouts().Answer(), cordon)
	if err == nil {
		err = eachNode(ctx, p.timeouts().Step(), drain)
	}
	if err != nil {
		err = errors.Join(err, eachNode(context.WithoutCancel(ctx), p.timeouts().Answer(), uncordon))
	}
	return err
}

// Destroy deletes every VM in the store and, given their cluster, their Nodes and join tokens. Run
// must not be running. Once it has succeeded, the store is of no more use.
func (p *Provider) Destroy(ctx context.Context, cluster Cluster) error {
	p.mu.Lock()
	empty, ours := len(p.vms.rows) == 0, cluster != nil && cluster.UID() == p.header().ClusterUID
	p.mu.Unlock()
	if empty {
		return nil
	}
	return p.watchingHost(ctx, func() error {
		// Should this be cut short, a later Run must finish it and not mistake the rest for a cluster.
		if err := p.update(p.doomAll); err != nil {
			glog.Warningf("going on although the store cannot be written: %v", err)
		}
		err := p.each(ctx, p.deletePatiently, func(m *machine) bool { return !m.Gone || !m.Unseen.IsZero() })
		if ours {
			forget := func(ctx context.Context, name string) error { return p.forget(ctx, cluster, name) }
			err = errors.Join(err, p.each(ctx, forget, func(m *machine) bool { return m.Gone && m.Exposed }))
		}
		return err
	})
}

func (p *Provider) doomAll() error {
	for _, in := range p.instances.all() {
		p.dismiss(in, true, "removal requested by down")
	}
	for _, m := range p.vms.all() {
		p.doom(m)
	}
	return nil
}

// deletePatiently waits for a launch that has outlived its client, since it cannot be cancelled.
func (p *Provider) deletePatiently(ctx context.Context, name string) error {
	err := p.deleteVM(ctx, name)
	if !errors.Is(err, ErrStillCreating) {
		return err
	}
	glog.Infof("%s: waiting to delete it: %v", name, err)
	for errors.Is(err, ErrStillCreating) {
		select {
		case <-time.After(retryListInterval):
			err = p.deleteVM(ctx, name)
		case <-ctx.Done():
			return fmt.Errorf("%w; try again later", err)
		}
	}
	return err
}

// watchingHost runs work after a good listing, while listings go on.
func (p *Provider) watchingHost(ctx context.Context, work func() error) error {
	p.listOnce(ctx)
	p.mu.Lock()
	err := errors.Join(ctx.Err(), p.host.err)
	p.mu.Unlock()
	if err != nil {
		return err
	}
	var lister sync.WaitGroup
	defer lister.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lister.Go(func() { p.watchHost(ctx) })
	return work()
}

// each does one thing to all the VMs that match, and goes on past those for which it fails.
func (p *Provider) each(ctx context.Context, do func(context.Context, string) error, matches func(*machine) bool) error {
	var names []string
	p.mu.Lock()
	for _, m := range p.vms.all() {
		if m.Stage != planned && matches(m) {
			names = append(names, m.Name)
		}
	}
	p.mu.Unlock()

	var workers errgroup.Group
	workers.SetLimit(p.config.Multipass.Parallelism)
	failures := make([]error, len(names))
	for i, name := range names {
		workers.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, p.timeouts().Launch)
			defer cancel()
			if err := do(ctx, name); err != nil {
				failures[i] = fmt.Errorf("%s: %w", name, err)
			}
			return nil
		})
	}
	return errors.Join(workers.Wait(), errors.Join(failures...))
}
