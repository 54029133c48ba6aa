package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/golang/glog"
	"golang.org/x/sync/errgroup"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/capacity"
	"multipass-autoscaler/provider/lifecycle"
)

// The commands for a whole cluster only set goals, and wait for the loop to reach them.

// ErrNoRoom means that the budget holds no rollout, or that other clusters have taken the memory of a stopped one.
var ErrNoRoom = errors.New("the host has no room for the cluster")

// Start has the control plane run, and every node that StopNode did not stop. It reports whether the control plane
// has to boot for that.
func (p *Provider) Start(ctx context.Context) (boots bool, err error) {
	var h *host
	p.read(func() { h = p.controlPlaneHost() })
	if err := p.await(ctx, func() bool { return h.answers() || p.hostFailure(h) != nil }); err != nil {
		return false, err
	}
	err = p.update(func() error {
		for _, m := range p.machines.all() {
			if m.Goal == lifecycle.GoalRun && !m.State.Making() {
				p.setGoal(m, lifecycle.GoalStart)
			}
		}
		controlPlane := p.machines.controlPlane()
		boots = controlPlane != nil && p.vm(controlPlane.Name).power != lifecycle.PowerRunning
		if own := p.hostByID[""]; boots && h.err == nil && own != nil {
			return p.reclaimMemory(own)
		}
		return h.err
	})
	return boots, err
}

func (f *fleet) controlPlaneHost() *host {
	if m := f.machines.controlPlane(); m != nil {
		return f.hostOf(m)
	}
	return f.hostByID[f.config.ControlPlaneHost().ID()]
}

// reclaimMemory leaves a cluster that it refuses with a claim to its disks only.
func (p *Provider) reclaimMemory(h *host) error {
	p.shareHost()
	used, room := p.used(h), capacity.Host{Budget: capacity.Share(h.Budget), Others: h.others}
	if h.others.Memory == 0 || room.Fits(capacity.Share{Memory: used.Memory}) {
		return nil
	}
	p.options.Neighbours(config.Budget{Disk: used.Disk})
	p.options.Neighbours = nil
	return fmt.Errorf("%w: the VMs need %s of memory, and your other clusters take %s of the %s that all have by default; stop one, or set budget.memory",
		ErrNoRoom, used.Memory, h.others.Memory, h.Budget.Memory)
}

// AwaitStart returns once each VM that Start was for runs or has failed to, and names those that have failed.
func (p *Provider) AwaitStart(ctx context.Context) error {
	return p.awaitAll(ctx, func(m *lifecycle.Machine, vm *liveVM) (bool, error) {
		wanted := m.Goal == lifecycle.GoalStart || m.State == lifecycle.Draining && (vm.power.Startable() || vm.doing.work == lifecycle.Start)
		switch {
		case !wanted:
			return true, nil
		case vm.failed.work == lifecycle.Start:
			return true, vm.failed.err
		case vm.power == lifecycle.PowerUnavailable:
			return true, errors.New("its zone is disabled; see `multipass zones`, and run `multipass enable-zones`")
		case vm.power == lifecycle.PowerAbsent, vm.power == lifecycle.PowerDeleted:
			return true, fmt.Errorf("%w: it is %s", ErrNoSuchVM, vm.power)
		case vm.power != lifecycle.PowerUnknown || vm.doing.busy():
			return false, nil
		case m.Role == lifecycle.RoleNode:
			return true, nil // It may be booting. If not, it is held, and status says what to do.
		case p.clock.now-vm.since > p.timeouts().Boot():
			return true, fmt.Errorf("it does not finish booting; run `multipass stop --force %s`, and try again", m.Name)
		default:
			return false, nil
		}
	})
}

// AwaitControlPlane has a control plane made if there is none. It returns its record once the VM is made or,
// if serving is set, once Kubernetes runs on it at its present address.
func (p *Provider) AwaitControlPlane(ctx context.Context, serving bool) (found lifecycle.Machine, err error) {
	p.note(func() {
		p.wantsControlPlane = true
		delete(p.backoffs, controlPlaneSource)
	})
	waitErr := p.await(ctx, func() bool {
		switch m := p.machines.controlPlane(); {
		case m != nil && !m.State.Making() && (!serving || p.vm(m.Name).done.Init):
			found = *m
		case m != nil && p.vm(m.Name).failed.work == lifecycle.Init:
			err = p.vm(m.Name).failed.err
		case m != nil && m.State == lifecycle.Leading && m.Goal == lifecycle.GoalRun && !p.vm(m.Name).power.Awake():
			err = fmt.Errorf("the control plane's VM %s is %s", m.Name, p.vm(m.Name).power)
		case p.backoffs[controlPlaneSource] != nil:
			err = fmt.Errorf("making the control plane's VM: %s", p.backoffs.first(controlPlaneSource).lastError)
		default:
			err = p.hostFailure(p.controlPlaneHost())
		}
		return found.Name != "" || err != nil
	})
	return found, errors.Join(err, waitErr)
}

// Endpoint is the control plane's address.
func (p *Provider) Endpoint() (address string) {
	p.read(func() { address = p.observeCluster().Endpoint })
	return address
}

// Stop powers off every VM, the control plane last. It calls Run by itself.
func (p *Provider) Stop(ctx context.Context) error {
	return p.runUntil(ctx, lifecycle.GoalStop, func(m *lifecycle.Machine, vm *liveVM) (bool, error) {
		if vm.failed.work == lifecycle.CutPower {
			return true, vm.failed.err
		}
		return !p.awake(m), nil
	})
}

func (f *fleet) awake(m *lifecycle.Machine) bool { return m.MayHaveVM() && f.vm(m.Name).power.Awake() }

// Destroy deletes every VM with no drain and, after Attach, their Nodes and join tokens. It calls Run by itself.
// Once it has succeeded, the store is of no more use.
func (p *Provider) Destroy(ctx context.Context) error {
	var empty bool
	p.read(func() { empty, p.storage = len(p.machines.rows) == 0, bestEffort{p.storage} })
	if empty {
		return nil
	}
	return p.runUntil(ctx, lifecycle.GoalDelete, func(m *lifecycle.Machine, vm *liveVM) (bool, error) {
		switch {
		case errors.Is(vm.failed.err, ErrStillCreating) && p.clock.now-vm.doing.since < p.timeouts().Launch:
			return false, nil // A launch that has outlived its client cannot be cancelled.
		case vm.failed.work == lifecycle.DeleteVM:
			return true, vm.failed.err
		case m.Owes.VM, !m.Unanswered.IsZero() && !vm.done.Delete:
			return false, nil
		case vm.asking.retry.failures > 0:
			return true, errors.New(vm.asking.lastError())
		default:
			return p.cluster == nil || m.Owes == lifecycle.Debts{}, nil
		}
	})
}

// bestEffort lets VMs be deleted although the disk is full.
type bestEffort struct{ storage }

func (b bestEffort) Write(changes map[string][]byte) error {
	if err := b.storage.Write(changes); err != nil {
		glog.Warningf("going on although the store cannot be written: %v", err)
	}
	return nil
}

// settled reports whether a machine has reached a goal, or else has failed to.
type settled func(*lifecycle.Machine, *liveVM) (bool, error)

// runUntil sets the cluster's goal, if any host answers, and runs until all machines have settled.
func (p *Provider) runUntil(ctx context.Context, goal lifecycle.Goal, hasSettled settled) error {
	p.AskHosts(ctx)
	if err := p.update(func() error {
		p.setClusterGoal(goal)
		if !slices.ContainsFunc(p.machines.all(), (*lifecycle.Machine).MayHaveVM) {
			return ctx.Err()
		}
		return errors.Join(ctx.Err(), allFailing(p.hosts))
	}); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	running, stop := context.WithCancel(ctx)
	group.Go(func() error { return p.Run(running) })
	group.Go(func() error {
		defer stop()
		return p.awaitAll(ctx, hasSettled)
	})
	defer p.read(p.shareHost)
	return group.Wait()
}

// setClusterGoal stores a removal, so that if it is cut short, a later Run does not mistake the rest for a cluster.
func (f *fleet) setClusterGoal(goal lifecycle.Goal) {
	f.goal = goal
	if goal == lifecycle.GoalDelete {
		for _, in := range f.instances.all() {
			f.dismiss(in, lifecycle.GoalDelete, "removal requested by down")
		}
		for _, m := range f.machines.all() {
			f.setGoal(m, lifecycle.GoalDelete)
		}
	}
}

// awaitAll goes on past the machines and hosts that fail, and returns their errors.
func (p *Provider) awaitAll(ctx context.Context, hasSettled settled) error {
	failures := map[string]error{}
	var hostErrs error
	waitErr := p.await(ctx, func() bool {
		all, unreached := true, map[*host][]string{}
		for _, m := range p.machines.all() {
			switch done, err := hasSettled(m, p.vm(m.Name)); {
			case err == nil && done:
				delete(failures, m.Name)
			case p.hostFailure(p.hostOf(m)) != nil && m.MayHaveVM():
				delete(failures, m.Name)
				unreached[p.hostOf(m)] = append(unreached[p.hostOf(m)], m.Name)
			case err != nil:
				failures[m.Name] = fmt.Errorf("%s: %w", m.Name, err)
			case failures[m.Name] == nil:
				all = false
			}
		}
		hostErrs = nil
		for _, h := range p.hosts {
			if names := unreached[h]; len(names) > 0 {
				hostErrs = errors.Join(hostErrs, fmt.Errorf("%s: %w", strings.Join(names, ", "), h.err))
			}
		}
		return all
	})
	errs := []error{waitErr, hostErrs}
	for _, name := range slices.Sorted(maps.Keys(failures)) {
		errs = append(errs, failures[name])
	}
	return errors.Join(errs...)
}
