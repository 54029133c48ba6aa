package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"multipass-autoscaler/provider/lifecycle"
)

// preempt carries out the faults that take nodes away. It asks the cluster what they hold first.
func (p *Provider) preempt(ctx context.Context) {
	var due []Fault
	var overdue bool
	p.read(func() {
		overdue = slices.ContainsFunc(slices.Collect(maps.Values(p.faults.notices)), time.Now().After)
		due = slices.DeleteFunc(p.faults.current(), func(fault Fault) bool {
			return fault.Kind != FaultPreempt || len(p.preemptible(fault)) == 0
		})
	})
	if overdue {
		_ = p.update(p.endNotices) // One that is not used up is tried again.
	}
	for _, fault := range due {
		e := p.gatherEvidence(ctx, fault.Consent.OwnPods)
		_ = p.update(func() error { return p.takeAway(fault, e) }) // A fault that is not used up is tried again.
	}
}

func (f *fleet) takeAway(fault Fault, e evidence) error {
	if f.storeError != nil {
		return f.storeError // The fault would be used up, and the node stay.
	}
	for _, in := range f.preemptible(fault) {
		if e.guard(fault.Consent, in) != nil {
			continue
		}
		if _, hit := f.faults.take(func(active Fault) bool { return active.ID == fault.ID }); hit {
			f.strike(in, fault.Notice)
		}
	}
	return nil
}

func (f *fleet) strike(in *instance, notice time.Duration) {
	goal, why := lifecycle.GoalDelete, "its VM was taken away (a rehearsed fault)"
	if notice > 0 {
		goal, why = lifecycle.GoalRemove, fmt.Sprintf("its VM is taken away within %s (a rehearsed fault)", notice)
		if f.faults.notices == nil {
			f.faults.notices = map[string]time.Time{}
		}
		f.faults.notices[in.Machine] = time.Now().Add(notice)
	}
	f.warn(f.machines.get(in.Machine), "Preempted", why)
	f.dismiss(in, goal, why)
}

// endNotices takes the VMs whose time is up, whatever a disruption budget says.
func (f *fleet) endNotices() error {
	if f.storeError != nil {
		return f.storeError
	}
	for name, end := range f.faults.notices {
		if time.Now().After(end) {
			f.setGoal(f.machines.get(name), lifecycle.GoalDelete)
			delete(f.faults.notices, name)
		}
	}
	return nil
}

// checkPreemption refuses a fault that would have to spare every node there is.
func (p *Provider) checkPreemption(ctx context.Context, fault Fault) error {
	e := p.gatherEvidence(ctx, fault.Consent.OwnPods)
	p.mu.Lock()
	defer p.mu.Unlock()
	running := p.preemptible(fault)
	if fault.Node != "" && (len(running) == 0 || fault.Count > 1) {
		return fmt.Errorf("%w: %.80q must be a running node of group %s, and can be taken only once; `status` lists the nodes", ErrInvalid, fault.Node, fault.Group)
	}
	if slices.ContainsFunc(running, func(in *instance) bool { return e.guard(fault.Consent, in) == nil }) {
		return nil
	}
	return e.guard(fault.Consent, running...)
}

func (l *ledger) preemptible(fault Fault) []*instance {
	return slices.DeleteFunc(l.members(fault.Group), func(in *instance) bool {
		return in.phase() != Running || l.hidden(in) || fault.Node != "" && fault.Node != in.Machine
	})
}
