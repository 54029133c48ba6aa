package why

import (
	"cmp"
	"fmt"
	"slices"

	"multipass-autoscaler/provider/marks"
)

const gibibyte = 1 << 30

// totals is what the autoscaler holds against its limits for the whole cluster.
type totals struct {
	nodes         int
	cores, memory int64
}

func (c *cluster) totals() (t totals) {
	for _, n := range c.nodes {
		// A Node that is still starting has a stand-in, which is counted in its place.
		if n.coming || !n.starting() && !marks.HasTaint(n.Node, marks.LeavingTaint) {
			if t = t.plus(n, 1); !n.coming && !marks.Ready(n.Node) {
				t.nodes--
			}
		}
	}
	return t
}

func (t totals) plus(n *node, times int64) totals {
	return totals{t.nodes + int(times), t.cores + times*n.Status.Capacity.Cpu().Value(), t.memory + times*n.Status.Capacity.Memory().Value()}
}

// prospects says, for each group, why it does or does not give a pod a new node.
func (c *cluster) prospects(p *pod) (reasons []reason) {
	for _, g := range c.groups {
		if g.Retired || g.next == nil {
			continue
		}
		own := c.misfits(p, g.next)
		if len(own) > 0 && g.sample != nil && len(c.misfits(p, g.configured)) == 0 {
			own[0].Text += "; a new node would differ, but the autoscaler goes by " + g.sample.Name
			own[0].unless("undo the changes that were made to that node, or replace it with `node delete`")
		}
		if len(own) == 0 {
			own = c.obstacles(g)
		}
		if len(own) == 0 {
			own = []reason{inferred(Fits, "a new node would hold the pod")}
		}
		for _, r := range own {
			r.Group = g.Name
		}
		reasons = append(reasons, own...)
	}
	return reasons
}

// obstacles returns what keeps a group from growing, whatever the pod.
func (c *cluster) obstacles(g *group) (reasons []reason) {
	if g.Target-g.Stranded >= g.Max {
		r := seen(AtMax, "it is at its max of %s", count(g.Max, "node")).unless("raise the max of group %s in the config", g.Name)
		if g.Hidden > g.Stranded {
			r.Text += fmt.Sprintf(", with %d stopped or held", g.Hidden-g.Stranded)
			r.Remedy += ", or start or delete a stopped node"
		}
		reasons = append(reasons, r)
	} else if g.Shortage != nil {
		reasons = append(reasons, seen(OverBudget, "%v", g.Shortage).unless("raise `budget` in the config, remove other VMs, or add or wake a host"))
	}
	return slices.Concat(reasons, c.troubles(g), c.limits(g.next))
}

// troubles leaves out a back-off that only follows from the budget.
func (c *cluster) troubles(g *group) (reasons []reason) {
	if g.Shortage != nil && g.Shortage.Error() == cmp.Or(g.status.Backoff(), g.failure) {
		return nil
	}
	mend := "end what makes the launches of group " + g.Name + " fail; `status` shows its errors and faults"
	if cause := g.status.Backoff(); cause != "" {
		reasons = append(reasons, seen(Backoff, "it is in back-off %s, after: %s", c.backoffEnd(g), cause).unless("%s", mend))
	} else if g.failure != "" {
		reasons = append(reasons, inferred(Backoff, "it is about to go into back-off, after: %s", g.failure).unless("%s", mend))
	} else if complaint := g.status.Health.Complaint(); complaint != "" {
		reasons = append(reasons, seen(Unhealthy, "the autoscaler finds it unhealthy, as %s", complaint).unless("repair or delete those nodes of group %s", g.Name))
	}
	return reasons
}

// backoffEnd gives a range, as the autoscaler publishes only the start, and doubles the length at each failure.
func (c *cluster) backoffEnd(g *group) string {
	since := c.Now.Sub(g.status.ScaleUp.LastTransitionTime)
	least, most := c.Autoscaler.FirstBackoff-since, c.Autoscaler.LongestBackoff-since
	switch {
	case most <= 0:
		return "for at most " + span(c.Autoscaler.LongestBackoff) + " more"
	case least <= 0:
		return "for at most " + span(most) + " more"
	case least >= most:
		return "for " + span(least) + " more"
	}
	return "for " + span(least) + " to " + span(most) + " more"
}

func (c *cluster) limits(next *node) (reasons []reason) {
	a, after := c.Autoscaler, c.total.plus(next, 1)
	exceeded := func(flag string, amount, limit int64, unit string) {
		if amount > limit {
			reasons = append(reasons, inferred(TotalLimit, "a new node would make %d %s in the cluster, and --%s allows %d", amount, unit, flag, limit).
				unless("raise --%s", flag))
		}
	}
	exceeded("max-nodes-total", int64(after.nodes), int64(cmp.Or(a.MaxNodes, after.nodes)), "nodes")
	exceeded("cores-total", after.cores, a.Cores.Max, "cores")
	exceeded("memory-total", (after.memory+gibibyte-1)/gibibyte, a.MemoryGiB.Max, "GiB")
	return reasons
}
