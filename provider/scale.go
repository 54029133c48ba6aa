package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
	if size < group.Min || size > max(group.Max, group.Target) {
		return Scaled{}, fmt.Errorf("%w: group %s takes %d to %d nodes, not %d; change its min or max in the config",
			ErrInvalid, name, group.Min, group.Max, size)
	}
	e := evidence{err: errors.New("the group has grown meanwhile")}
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

func (p *Provider) resize(group string, size int, consent Consent, e evidence) (Scaled, error) {
	scaled := Scaled{From: len(p.members(group)), To: size}
	// A failed instance will never be a node, so it must not pass for one of those asked for.
	for _, in := range p.members(group) {
		if in.phase() == Failed {
			p.dismiss(in, false, "failed instance cleared by scale")
		}
	}
	members := p.members(group)
	slices.SortStableFunc(members, p.byExpendability(e))
	victims := members[:max(len(members)-size, 0)]
	if e.err != nil && size > 0 && slices.ContainsFunc(victims, p.mayHavePods) {
		return Scaled{}, fmt.Errorf("finding the emptiest nodes: %w; try again, or choose one with 'multipass-autoscaler node delete NAME'", e.err)
	}
	if err := p.guard(victims, e, consent); err != nil {
		return Scaled{}, err
	}
	for _, in := range victims {
		p.dismiss(in, consent.OverrideBudgets, "removal requested by scale")
		scaled.Removed = append(scaled.Removed, in.ID)
		scaled.LocalData = append(scaled.LocalData, p.losses(in, e)...)
	}
	// The same command again with more consent must free the drains that the first one started.
	for _, in := range p.instances.all() {
		if consent.OverrideBudgets && in.Group == group && in.phase() == Draining && !in.Force {
			p.dismiss(in, true, "")
			scaled.Removed = append(scaled.Removed, in.ID)
		}
	}
	scaled.Added = p.addInstances(group, size-len(members), true, "requested by scale")
	return scaled, nil
}

// byExpendability orders instances by how little is lost with them. A stopped or held node is kept on
// purpose and may hold anything, so it comes after the running ones that hold no data.
func (p *Provider) byExpendability(e evidence) func(a, b *instance) int {
	rank := func(in *instance) int {
		order := []Phase{Failed, Pending, Joining, Running, Stopped}
		if in.Hidden {
			return len(order) - 1
		}
		return slices.Index(order, in.phase())
	}
	return func(a, b *instance) int {
		return cmp.Or(
			cmp.Compare(len(p.losses(a, e)), len(p.losses(b, e))),
			cmp.Compare(rank(a), rank(b)),
			cmp.Compare(e.workloads[a.Machine].Pods, e.workloads[b.Machine].Pods),
			cmp.Compare(b.Index, a.Index),
		)
	}
}
