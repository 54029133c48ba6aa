package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// Scaled is what Scale set in motion.
type Scaled struct {
	From, To int
	// Added and Removed hold provider IDs.
	Added, Removed []string
	// LocalData names the pods whose data, or whose very existence, ends with the removed nodes.
	LocalData []string
}

// Scale sets a group's target. It removes the emptiest nodes, and unless forced it does not choose
// among those with local data.
func (p *Provider) Scale(ctx context.Context, name string, size int, force bool) (Scaled, error) {
	group, err := p.Group(name)
	if err != nil {
		return Scaled{}, err
	}
	// A group above its maximum, as after a change of config, may shrink by steps.
	if size < group.Min || size > max(group.Max, group.Target) {
		return Scaled{}, fmt.Errorf("%w: group %s takes %d to %d nodes, not %d; change its min or max in the config",
			ErrInvalid, name, group.Min, group.Max, size)
	}
	var workloads map[string]Workload
	if size < group.Target {
		if workloads, err = p.workloads(ctx); err != nil {
			return Scaled{}, fmt.Errorf("finding the emptiest nodes: %w", err)
		}
	}
	var scaled Scaled
	err = p.update(func() error {
		scaled, err = p.resize(name, size, force, workloads)
		return err
	})
	return scaled, err
}

func (p *Provider) resize(group string, size int, force bool, workloads map[string]Workload) (Scaled, error) {
	scaled := Scaled{From: len(p.members(group)), To: size}
	// A failed instance will never be a node, so it must not pass for one of those asked for.
	for _, in := range p.members(group) {
		if in.phase() == Failed {
			p.dismiss(in, false, "failed instance cleared by scale")
		}
	}
	members := p.members(group)
	slices.SortStableFunc(members, p.byExpendability(workloads))
	// A size of zero names every node, and so leaves nothing to choose.
	if holders := dataHolders(members, workloads); !force && size > 0 && len(holders) > size {
		return Scaled{}, fmt.Errorf("%w: %d nodes of %s hold local data: %.1000s; "+
			"choose which to lose with 'multipass-autoscaler node delete NAME', or add --force",
			ErrInvalid, len(holders), group, strings.Join(holders, ", "))
	}
	for _, in := range members[:max(len(members)-size, 0)] {
		p.dismiss(in, force, "removal requested by scale")
		scaled.Removed = append(scaled.Removed, in.ID)
		scaled.LocalData = append(scaled.LocalData, workloads[in.Machine].LocalData...)
		scaled.LocalData = append(scaled.LocalData, workloads[in.Machine].Unowned...)
	}
	// The same command again with --force must free the drains that the first one started.
	for _, in := range p.instances.all() {
		if force && in.Group == group && in.phase() == Draining && !in.Force {
			p.dismiss(in, true, "")
			scaled.Removed = append(scaled.Removed, in.ID)
		}
	}
	scaled.Added = p.addInstances(group, size-len(members), true, "requested by scale")
	return scaled, nil
}

// dataHolders describes each node that has local data.
func dataHolders(members []*instance, workloads map[string]Workload) []string {
	var holders []string
	for _, in := range members {
		if pods := workloads[in.Machine].LocalData; len(pods) > 0 {
			holders = append(holders, fmt.Sprintf("%s (%s)", in.Machine, strings.Join(pods, ", ")))
		}
	}
	return holders
}

func (p *Provider) workloads(ctx context.Context) (map[string]Workload, error) {
	cluster := p.attached()
	if cluster == nil {
		return map[string]Workload{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, p.timeouts().Glance())
	defer cancel()
	return cluster.Workloads(ctx)
}

func (p *Provider) attached() Cluster {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cluster
}

// byExpendability orders instances by how little is lost with them. A stopped node is kept on
// purpose and may hold anything, so it comes after the running ones that hold no data.
func (p *Provider) byExpendability(workloads map[string]Workload) func(a, b *instance) int {
	rank := func(in *instance) int {
		return slices.Index([]Phase{Failed, Pending, Joining, Running, Stopped}, in.phase())
	}
	return func(a, b *instance) int {
		onA, onB := workloads[a.Machine], workloads[b.Machine]
		return cmp.Or(
			cmp.Compare(len(onA.LocalData), len(onB.LocalData)),
			cmp.Compare(len(onA.Unowned), len(onB.Unowned)),
			cmp.Compare(rank(a), rank(b)),
			cmp.Compare(onA.Pods, onB.Pods),
			cmp.Compare(b.Index, a.Index),
		)
	}
}
