package provider

import (
	"fmt"
	"slices"
	"strings"

	"multipass-autoscaler/provider/lifecycle"
)

// Increase adds instances to a group, in one commit.
func (p *Provider) Increase(name string, delta int) error {
	return p.update(func() error {
		group, err := p.Group(name)
		switch {
		case err != nil:
			return err
		case delta <= 0:
			return fmt.Errorf("%w: an increase must be positive, not %d", ErrInvalid, delta)
		case delta > group.Max+group.Stranded-group.Target:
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
		if _, err := p.CloudGroup(name); err != nil {
			return err
		}
		if delta > 0 {
			return fmt.Errorf("%w: a decrease must be negative, not %d", ErrInvalid, delta)
		}
		unregistered := slices.DeleteFunc(p.members(name), func(in *instance) bool {
			return in.established() || p.nodes[in.Machine] != nil
		})
		slices.SortStableFunc(unregistered, evidence{ledger: p.ledger}.byExpendability)
		for _, in := range unregistered[:-max(delta, -len(unregistered))] {
			p.dismiss(in, lifecycle.GoalRemove, "cancelled by the autoscaler")
		}
		return nil
	})
}

// DeleteInstances starts to remove instances, even below the group's minimum. One that is going or
// gone is passed over; one of another group, or with a claim, fails the whole request.
func (p *Provider) DeleteInstances(name string, providerIDs []string) error {
	name = strings.TrimSuffix(name, outdatedSuffix)
	return p.update(func() error {
		// A retired group goes with its last node, and a repeated request must still succeed.
		if group := p.groups[name]; group == nil || !group.Retired {
			if _, err := p.Group(name); err != nil {
				return err
			}
		}
		for _, id := range providerIDs {
			switch in := p.instances.get(id); {
			case in == nil:
			case in.Group != name:
				return fmt.Errorf("%w: %s is in group %s, not %s", ErrInvalid, id, in.Group, name)
			case p.claims.guard(in) != nil:
				return p.claims.guard(in)
			default:
				p.dismiss(in, lifecycle.GoalRemove, "removal requested by the autoscaler")
			}
		}
		return nil
	})
}
