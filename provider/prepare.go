package provider

import (
	"context"
	"errors"
)

// nextGuestStep returns what Multipass is to do next with a machine.
func (p *Provider) nextGuestStep(m *machine, d demand) step {
	in := p.instances.get(m.Instance)
	switch {
	case m.Doomed:
		return p.deleteStep(m)
	case m.Role == RoleControlPlane && m.Stage == prepared:
		return p.careStep(m)
	case in == nil && m.Role == RoleControlPlane, m.Role == RoleTemplate && d.recipes[m.Recipe]:
		return p.prepareStep(m, requestLane)
	case p.cluster == nil:
	case in == nil && !d.waiting:
		return p.prepareStep(m, refillLane)
	case in == nil:
	case in.established():
		return p.upkeepStep(in, m)
	case in.launching() && p.vm(m.Name).suspicion == nil:
		if next := p.prepareStep(m, requestLane); next.run != nil {
			return next
		}
		return p.joinStep(in, m)
	}
	return step{}
}

// prepareStep returns the next step toward a machine that is ready to join, or to be cloned.
func (p *Provider) prepareStep(record *machine, l lane) step {
	if p.laneFull(l) {
		return step{}
	}
	m, group, power := *record, p.groups[record.Group], p.vm(record.Name).power
	var next step
	switch {
	case m.Stage == planned:
		next = p.createStep(m, group)
	case m.Stage == cloned:
		next = p.advance(m, "resizing", installed, func(ctx context.Context) error {
			return p.machines.Resize(ctx, m.Name, m.ClonedShape, m.Shape)
		})
		next.beforeClones = l == requestLane
	case m.Stage == sealed:
		next = p.advance(m, "powering off", prepared, func(ctx context.Context) error { return p.powerOff(ctx, m.Name) })
	case !m.exists(), m.Stage == prepared && m.Role == RoleTemplate, p.asleep(&m):
	case power == PowerStopped, power == PowerSuspended && m.Role == RoleNode:
		next = p.startStep(m.Name)
		next.beforeClones = l == requestLane
	case power != PowerRunning:
	case m.Stage == launched:
		next = p.advance(m, "installing", installed, func(ctx context.Context) error {
			return p.machines.Install(ctx, m.Name, group.NodeGroup)
		})
		next.interruptible = true
	case m.Stage == installed && m.Role == RoleTemplate:
		next = p.advance(m, "sealing", sealed, func(ctx context.Context) error { return p.machines.Seal(ctx, m.Name) })
	case p.missingImage(&m) != "":
		return p.imageStep(&m, l)
	case m.Stage == installed:
		next = p.finishingStep(m)
	case m.Dormant:
		next = p.powerOffStep(m.Name)
	}
	next.lane = l
	if next.failed == nil {
		next.failed = func(err error) { p.stepFailed(m.Name, launchFailure(err)) }
	}
	return next
}

// finishingStep is the last for an installed VM that runs. Mounts come only with a start, so one that
// was launched has to stop first.
func (p *Provider) finishingStep(m machine) step {
	lacksMounts := len(m.Mounts) > 0 && !p.vm(m.Name).startedWithMounts
	if lacksMounts && !m.Dormant {
		return p.powerOffStep(m.Name)
	}
	return step{activity: "finishing", run: func(ctx context.Context) error {
		if lacksMounts {
			if err := p.powerOff(ctx, m.Name); err != nil {
				return err
			}
		}
		return p.record(ctx, m.Name, func(m *machine) {
			m.Stage = prepared
			if m.Role != RoleNode {
				delete(p.backoffs, m.backoffKey())
			}
		})
	}}
}

// advance returns a step that brings a machine to a stage.
func (p *Provider) advance(m machine, activity string, to stage, work func(context.Context) error) step {
	return step{activity: activity, run: func(ctx context.Context) error {
		if err := work(ctx); err != nil {
			return err
		}
		return p.record(ctx, m.Name, func(m *machine) { m.Stage = to })
	}}
}

func launchFailure(err error) Failure {
	if errors.Is(err, ErrHostFull) {
		return Failure{OutOfResources, err.Error()}
	}
	return Failure{LaunchFailed, err.Error()}
}

// stepFailed gives a machine up, but not before the API server has said that it is no Ready node.
func (p *Provider) stepFailed(name string, failure Failure) {
	if p.vms.get(name).Exposed {
		p.vm(name).suspicion = &failure
	} else {
		p.machineFailed(name, failure)
	}
}
