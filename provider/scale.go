package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"multipass-autoscaler/provider/lifecycle"
)

// Scaled is what Scale set in motion.
type Scaled struct {
	From, To int
	// Added and Removed hold provider IDs.
	Added, Removed []string
	// LocalData names what ends with the removed nodes.
	LocalData []string
}

// Scale sets a group's target. It removes the emptiest nodes.
func (p *Provider) Scale(ctx context.Context, name string, size int, consent Consent) (Scaled, error) {
	group, err := p.Group(name)
	if err != nil {
		return Scaled{}, err
	}
	// A group above its maximum, as after a change of config, may shrink by steps.
	if size < group.Min || size > max(group.Max+group.Stranded, group.Target) {
		return Scaled{}, fmt.Errorf("%w: group %s takes %d to %d nodes, not %d; change its min or max in the config",
			ErrInvalid, name, group.Min, group.Max, size)
	}
	e := evidence{ledger: p.ledger, err: errors.New("the group has grown meanwhile")}
	if size < group.Target {
		e = p.gatherEvidence(ctx, consent.OwnPods)
	}
	var scaled Scaled
	err = p.update(func() error {
		scaled, err = p.resize(name, size, consent, e)
		return err
	})
	return scaled, err
}

func (f *fleet) resize(group string, size int, consent Consent, e evidence) (Scaled, error) {
	scaled := Scaled{From: len(f.members(group)), To: size}
	// A failed instance will never be a node, so it must not pass for one of those asked for.
	for _, in := range f.members(group) {
		if in.phase() == Failed {
			f.dismiss(in, lifecycle.GoalRemove, "failed instance cleared by scale")
		}
	}
	members := f.members(group)
	slices.SortStableFunc(members, func(a, b *instance) int {
		return cmp.Or(cmp.Compare(len(f.claims.on(a.Machine)), len(f.claims.on(b.Machine))), e.byExpendability(a, b))
	})
	victims := members[:max(len(members)-size, 0)]
	if e.err != nil && size > 0 && slices.ContainsFunc(victims, e.mayHavePods) {
		return Scaled{}, fmt.Errorf("finding the emptiest nodes: %w; try again, or choose one with 'multipass-autoscaler node delete NAME'", e.err)
	}
	if err := cmp.Or(f.claims.guard(victims...), e.guard(consent, victims...)); err != nil {
		return Scaled{}, err
	}
	for _, in := range victims {
		f.dismiss(in, removal(consent.OverrideBudgets), "removal requested by scale")
		scaled.Removed = append(scaled.Removed, in.ID)
		scaled.LocalData = append(scaled.LocalData, e.losses(in)...)
	}
	// The same command again with more consent must free the drains that the first one started.
	for _, in := range f.instances.all() {
		m := f.machines.get(in.Machine)
		if consent.OverrideBudgets && in.Group == group && in.phase() == Draining && m != nil && m.Goal == lifecycle.GoalRemove {
			f.setGoal(m, lifecycle.GoalForceRemove)
			scaled.Removed = append(scaled.Removed, in.ID)
		}
	}
	scaled.Added = f.addInstances(group, size-len(members), true, "requested by scale")
	return scaled, nil
}
