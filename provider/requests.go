package provider

import (
	"fmt"
	"slices"
	"time"
)

// instanceIDLength makes a repeat unthinkable: the autoscaler remembers deleted instances.
const instanceIDLength = 10

// Increase adds instances to a group, in one commit.
func (p *Provider) Increase(name string, delta int) error {
	return p.update(func() error {
		group, err := p.Group(name)
		switch {
		case err != nil:
			return err
		case delta <= 0:
			return fmt.Errorf("%w: an increase must be positive, not %d", ErrInvalid, delta)
		case delta > group.Max-group.Target:
			return fmt.Errorf("%w: group %s has %d of at most %d nodes, so it cannot grow by %d",
				ErrInvalid, name, group.Target, group.Max, delta)
		}
		p.addInstances(name, delta, false, "requested by the autoscaler")
		return nil
	})
}

// DecreaseTarget cancels up to -delta instances that never became nodes. Finding fewer is no error,
// because the autoscaler scales no group until this call succeeds.
func (p *Provider) DecreaseTarget(name string, delta int) error {
	return p.update(func() error {
		if _, err := p.Group(name); err != nil {
			return err
		}
		if delta > 0 {
			return fmt.Errorf("%w: a decrease must be negative, not %d", ErrInvalid, delta)
		}
		unregistered := slices.DeleteFunc(p.members(name), func(in *instance) bool {
			return in.established() || p.nodes[in.Machine] != nil
		})
		slices.SortStableFunc(unregistered, p.byExpendability(evidence{}))
		for _, in := range unregistered[:-max(delta, -len(unregistered))] {
			p.dismiss(in, false, "cancelled by the autoscaler")
		}
		return nil
	})
}

// DeleteInstances starts to remove instances, even below the group's minimum. One that is going or
// gone is passed over; one of another group fails the whole request.
func (p *Provider) DeleteInstances(name string, providerIDs []string) error {
	return p.update(func() error {
		// A retired group goes with its last node, and a repeated request must still succeed.
		if group := p.groups[name]; group == nil || !group.retired {
			if _, err := p.Group(name); err != nil {
				return err
			}
		}
		for _, id := range providerIDs {
			switch in := p.instances.get(id); {
			case in == nil:
			case in.Group != name:
				return fmt.Errorf("%w: %s is in group %s, not %s", ErrInvalid, id, in.Group, name)
			default:
				p.dismiss(in, false, "removal requested by the autoscaler")
			}
		}
		return nil
	})
}

func (p *Provider) addInstances(group string, count int, own bool, why string) []string {
	taken := map[int]bool{}
	for _, in := range p.instances.rows {
		if in.Group == group {
			taken[in.Index] = true
		}
	}
	var ids []string
	for index := 0; len(ids) < count; index++ {
		if !taken[index] {
			id := providerIDScheme + p.config.Cluster + "/" + group + "/" + randomText(instanceIDLength)
			p.instances.put(id, &instance{ID: id, Group: group, Index: index, Own: own})
			p.enter(id, Pending, "Requested", why)
			p.applyFaults(p.instances.get(id), p.request(p.instances.get(id)))
			ids = append(ids, id)
		}
	}
	return ids
}

// dismiss takes an instance out of the target, and starts its removal.
func (p *Provider) dismiss(in *instance, force bool, why string) {
	if force && !in.Force {
		p.instances.edit(in.ID).Force = true
	}
	if in.phase() != Draining {
		p.instances.edit(in.ID).Failure = nil
		p.enter(in.ID, Draining, "Draining", why)
	}
}

// request is what is known in memory of an instance that is not yet a node.
type request struct {
	// since starts again with the process, because nothing could be done while it was down.
	since time.Duration
	// naps is the clock's count when the instance last got another chance.
	naps int
	// notBefore and sabotaged are the work of rehearsed faults.
	notBefore time.Duration
	sabotaged bool
	// waitingFor says why the instance has no machine.
	waitingFor string
}
