package provider

import (
	"context"
	"slices"
)

// preemptStep carries out the faults that take nodes away. It is a step because it asks the cluster what they hold.
func (p *Provider) preemptStep() step {
	due := slices.DeleteFunc(slices.Clone(p.faults.active), func(fault Fault) bool {
		return fault.Kind != FaultPreempt || fault.expired() || len(p.running(fault.Group)) == 0
	})
	if len(due) == 0 {
		return step{}
	}
	return step{activity: "preempting", lane: apiLane, pause: tick, run: func(ctx context.Context) error {
		for _, fault := range due {
			e := p.gatherEvidence(ctx, fault.Consent.OwnPods)
			if err := p.update(func() error { return p.preempt(fault, e) }); err != nil {
				return err
			}
		}
		return nil
	}}
}

func (p *Provider) preempt(fault Fault, e evidence) error {
	if p.storeError != nil {
		return p.storeError // The fault would be used up, and the node stay.
	}
	for _, in := range p.running(fault.Group) {
		if p.guard([]*instance{in}, e, fault.Consent) != nil {
			continue
		}
		if _, hit := p.faults.take(func(active Fault) bool { return active.ID == fault.ID }); hit {
			p.lose(p.vms.get(in.Machine), "Preempted", "its VM was taken away (a rehearsed fault)")
		}
	}
	return nil
}

// checkPreemption refuses a fault that would have to spare every node there is.
func (p *Provider) checkPreemption(ctx context.Context, fault Fault) error {
	e := p.gatherEvidence(ctx, fault.Consent.OwnPods)
	p.mu.Lock()
	defer p.mu.Unlock()
	running := p.running(fault.Group)
	if slices.ContainsFunc(running, func(in *instance) bool { return p.guard([]*instance{in}, e, fault.Consent) == nil }) {
		return nil
	}
	return p.guard(running, e, fault.Consent)
}

func (p *Provider) running(group string) []*instance {
	return slices.DeleteFunc(p.members(group), func(in *instance) bool { return in.phase() != Running || in.Hidden })
}
