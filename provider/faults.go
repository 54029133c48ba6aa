package provider

import (
	"context"
	"fmt"
	"slices"
	"time"

	"multipass-autoscaler/provider/lifecycle"
)

// FaultKind is a way in which a group acts like a cloud on a bad day.
type FaultKind string

// The faults that can be rehearsed.
const (
	// FaultCapacity fails launches as out of resources.
	FaultCapacity FaultKind = "capacity"
	// FaultSlow delays launches.
	FaultSlow FaultKind = "slow"
	// FaultJoin boots the VM and fails its join.
	FaultJoin FaultKind = "join"
	// FaultPreempt deletes a running node without a drain, as a cloud does a spot instance.
	FaultPreempt FaultKind = "preempt"
)

// Fault is a rehearsed failure. It is not stored, and so ends with the process.
type Fault struct {
	ID    int
	Group string
	Kind  FaultKind
	Delay time.Duration
	// Count is how many more instances it hits. Zero is no limit, except that FaultPreempt takes one node.
	Count int
	// Until is zero for no limit.
	Until time.Time
	// Consent is for FaultPreempt, which otherwise spares the nodes that hold data.
	Consent Consent
	// Node names the one that FaultPreempt is to take, and Notice is how long that may drain first.
	Node   string
	Notice time.Duration
}

func (f Fault) expired() bool { return !f.Until.IsZero() && time.Now().After(f.Until) }

type faults struct {
	lastID int
	active []Fault
	// notices holds when each VM that was given notice is taken away.
	notices map[string]time.Time
}

func (f *faults) current() []Fault { return slices.DeleteFunc(slices.Clone(f.active), Fault.expired) }

// take uses up one hit of the first fault that matches.
func (f *faults) take(matches func(Fault) bool) (Fault, bool) {
	f.active = f.current()
	i := slices.IndexFunc(f.active, matches)
	if i < 0 {
		return Fault{}, false
	}
	fault := f.active[i]
	if fault.Count == 1 {
		f.active = slices.Delete(f.active, i, i+1)
	} else if fault.Count > 1 {
		f.active[i].Count--
	}
	return fault, true
}

// AddFault starts a fault, and returns it with its ID.
func (p *Provider) AddFault(ctx context.Context, fault Fault) (Fault, error) {
	if _, err := p.Group(fault.Group); err != nil {
		return Fault{}, err
	}
	switch {
	case !slices.Contains([]FaultKind{FaultCapacity, FaultSlow, FaultJoin, FaultPreempt}, fault.Kind):
		return Fault{}, fmt.Errorf("%w: no fault is called %.80q; the faults are capacity, slow, join and preempt", ErrInvalid, fault.Kind)
	case fault.Delay < 0 || (fault.Delay > 0) != (fault.Kind == FaultSlow):
		return Fault{}, fmt.Errorf("%w: the fault slow needs a positive delay, and the others take none", ErrInvalid)
	case fault.Count < 0 || fault.Notice < 0 || fault.expired():
		return Fault{}, fmt.Errorf("%w: a fault's count and time must be positive", ErrInvalid)
	case fault.Kind == FaultPreempt:
		fault.Count = max(fault.Count, 1)
		if err := p.checkPreemption(ctx, fault); err != nil {
			return Fault{}, err
		}
	case fault.Consent.LoseData, fault.Node != "", fault.Notice > 0:
		return Fault{}, fmt.Errorf("%w: only the fault preempt can lose data, name a node or give notice", ErrInvalid)
	}
	p.note(func() {
		p.faults.lastID++
		fault.ID = p.faults.lastID
		p.faults.active = append(p.faults.active, fault)
	})
	p.preempt(ctx)
	return fault, nil
}

// ClearFaults ends the faults that match, and counts them. An empty group and an ID of 0 match all.
func (p *Provider) ClearFaults(group string, id int) (cleared int) {
	p.note(func() {
		current := p.faults.current()
		p.faults.active = slices.DeleteFunc(current, func(f Fault) bool {
			return (group == "" || f.Group == group) && (id == 0 || f.ID == id)
		})
		cleared = len(current) - len(p.faults.active)
	})
	return cleared
}

// applyFaults is called once for each new request.
func (f *fleet) applyFaults(in *instance) {
	take := func(kind FaultKind) (Fault, bool) {
		return f.faults.take(func(fault Fault) bool { return fault.Group == in.Group && fault.Kind == kind })
	}
	if _, hit := take(FaultCapacity); hit {
		f.fail(in, lifecycle.Failure{Code: lifecycle.OutOfResources, Message: "the group is out of capacity (a rehearsed fault)"})
		return
	}
	r := f.request(in)
	if fault, hit := take(FaultSlow); hit {
		r.notBefore, r.waitingFor = f.clock.now+fault.Delay, fmt.Sprintf("delayed by %s (a rehearsed fault)", fault.Delay)
		// The next tick would be too late for a short delay.
		time.AfterFunc(fault.Delay, f.wake)
	}
	_, r.sabotaged = take(FaultJoin)
}
