package provider

import (
	"context"
	"fmt"
	"slices"
	"time"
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
}

func (f Fault) expired() bool { return !f.Until.IsZero() && time.Now().After(f.Until) }

type faults struct {
	lastID     int
	active     []Fault
	preempting turn
}

// take uses up one hit of the first fault that matches.
func (f *faults) take(matches func(Fault) bool) (Fault, bool) {
	f.active = slices.DeleteFunc(f.active, Fault.expired)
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
	case fault.Count < 0 || fault.expired():
		return Fault{}, fmt.Errorf("%w: a fault's count and time must be positive", ErrInvalid)
	case fault.Kind == FaultPreempt:
		fault.Count = max(fault.Count, 1)
		if err := p.checkPreemption(ctx, fault); err != nil {
			return Fault{}, err
		}
	case fault.Consent.LoseData:
		return Fault{}, fmt.Errorf("%w: only the fault preempt can lose data", ErrInvalid)
	}
	p.note(func() {
		p.faults.lastID++
		fault.ID = p.faults.lastID
		p.faults.active = append(p.faults.active, fault)
	})
	return fault, nil
}

// ClearFaults ends the faults that match, and counts them. An empty group and an ID of 0 match all.
func (p *Provider) ClearFaults(group string, id int) (cleared int) {
	p.note(func() {
		current := slices.DeleteFunc(p.faults.active, Fault.expired)
		p.faults.active = slices.DeleteFunc(current, func(f Fault) bool {
			return (group == "" || f.Group == group) && (id == 0 || f.ID == id)
		})
		cleared = len(current) - len(p.faults.active)
	})
	return cleared
}

// applyFaults is called once for each new request.
func (p *Provider) applyFaults(in *instance, r *request) {
	take := func(kind FaultKind) (Fault, bool) {
		return p.faults.take(func(fault Fault) bool { return fault.Group == in.Group && fault.Kind == kind })
	}
	if _, hit := take(FaultCapacity); hit {
		p.fail(in, Failure{OutOfResources, "the group is out of capacity (a rehearsed fault)"})
		return
	}
	if fault, hit := take(FaultSlow); hit {
		r.notBefore = p.clock.now + fault.Delay
		time.AfterFunc(fault.Delay, p.wake.send)
		r.waitingFor = fmt.Sprintf("delayed by %s (a rehearsed fault)", fault.Delay)
	}
	_, r.sabotaged = take(FaultJoin)
}
