package provider

import (
	"context"
	"slices"

	"multipass-autoscaler/provider/lifecycle"
)

// preempt carries out the faults that take nodes away. It asks the cluster what they hold first.
func (p *Provider) preempt(ctx context.Context) {
	var due []Fault
	p.read(func() {
		due = slices.DeleteFunc(p.faults.current(), func(fault Fault) bool {
			return fault.Kind != FaultPreempt || len(p.running(fault.Group)) == 0
		})
	})
	for _, fault := range due {
		e := p.gatherEvidence(ctx, fault.Consent.OwnPods)
		_ = p.update(func() error { return p.takeAway(fault, e) }) // A fault that is not used up is tried again.
	}
}

func (f *fleet) takeAway(fault Fault, e evidence) error {
	if f.storeError != nil {
		return f.storeError // The fault would be used up, and the node stay.
	}
	for _, in := range f.running(fault.Group) {
		if e.guard(fault.Consent, in) != nil {
			continue
		}
		if _, hit := f.faults.take(func(active Fault) bool { return active.ID == fault.ID }); hit {
			const why = "its VM was taken away (a rehearsed fault)"
			f.warn(f.machines.get(in.Machine), "Preempted", why)
			f.dismiss(in, lifecycle.GoalDelete, why)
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
	if slices.ContainsFunc(running, func(in *instance) bool { return e.guard(fault.Consent, in) == nil }) {
		return nil
	}
	return e.guard(fault.Consent, running...)
}

func (l *ledger) running(group string) []*instance {
	return slices.DeleteFunc(l.members(group), func(in *instance) bool { return in.phase() != Running || l.hidden(in) })
}
