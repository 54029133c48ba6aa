package why

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/utils/ptr"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/marks"
)

// explainNodes answers for one node, or for all if the name is empty.
func (c *cluster) explainNodes(name string) (answers []*adminpb.Answer) {
	existing := slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return n.coming })
	// Those that the autoscaler has chosen come first, as their pods take room on the others.
	reasons := map[*node][]reason{}
	for _, n := range existing {
		if _, chosen := n.unneededSince(); chosen || n.leaving() {
			reasons[n] = c.stays(n)
		}
	}
	for _, n := range existing {
		if cmp.Or(name, n.Name) != n.Name {
			continue
		}
		if reasons[n] == nil {
			reasons[n] = c.stays(n)
		}
		answer := newAnswer(NodeKind, n.Name, reasons[n])
		if answer.Summary = reasons[n][0].short(); !slices.ContainsFunc([]Cause{Countdown, Leaving, Starting}, reasons[n][0].is) {
			answer.Summary = "stays: " + answer.Summary
		}
		if n.group != nil {
			answer.Group, answer.Host = n.group.Name, n.instance.Host
		}
		answers = append(answers, answer)
	}
	return answers
}

// stays returns all that keeps a node, as removing one cause does nothing while another holds.
func (c *cluster) stays(n *node) []reason {
	switch {
	case n.group == nil:
		return []reason{seen(NoGroup, "it is in no node group, so the autoscaler leaves it alone").unless("only you can remove it")}
	case n.starting():
		return []reason{seen(Starting, "it is new, and is %s", n.step()).unless("wait; `status --watch` follows the node")}
	case n.instance.Stranded:
		return []reason{seen(Stopped, "its host %s is away, so the autoscaler does not count it", n.instance.Host).
			unless("wake the host, or run `node delete` or `host forget %s`", n.instance.Host)}
	case n.instance.Hidden:
		return []reason{seen(Stopped, "it is stopped or held, so the autoscaler does not count it").unless("run `node start` or `node delete` for it")}
	case n.leaving():
		budgets := c.blockers(n, c.overBudget)
		return append(budgets, seen(Leaving, "it is being removed").unless("wait for its pods to end, or hasten that with `node delete --force`"))
	}
	reasons := slices.Concat(c.blockers(n, c.blocks), c.exemptions(n), c.utilization(n))
	if len(reasons) == 0 {
		reasons = c.evacuate(n)
	}
	since, chosen := n.unneededSince()
	if chosen {
		// Its mark is the autoscaler's own word, which outweighs our guess at how it would pack the pods.
		reasons = slices.DeleteFunc(reasons, func(r reason) bool { return r.is(NowhereToMove) })
	}
	reasons = slices.Concat(reasons, c.halts(), c.coolDown(n))
	if countdown, over := c.countdown(n, since); chosen && (!over || len(reasons) == 0) {
		reasons = append(reasons, countdown)
	}
	if len(reasons) == 0 {
		return []reason{inferred(Unknown, "cannot tell: nothing seems to hold it, but the autoscaler has not marked it as unneeded").
			unless("wait until it looks again, within %s; if the node is still not marked, see its log", span(c.Autoscaler.Recheck+c.Autoscaler.ScanInterval))}
	}
	return reasons
}

// exemptions returns the settings that put a node out of the autoscaler's reach.
func (c *cluster) exemptions(n *node) (reasons []reason) {
	a, g := c.Autoscaler, n.group
	if !a.ScaleDown {
		reasons = append(reasons, seen(ScaleDownOff, "the autoscaler runs with --scale-down-enabled=false").unless("remove that flag"))
	} else if !a.ScaleDownUnready && !marks.Ready(n.Node) {
		reasons = append(reasons, seen(ScaleDownOff, "it is not Ready, and the autoscaler runs with --scale-down-unready-enabled=false").unless("remove that flag"))
	}
	if claims := n.instance.Claims; claims != "" {
		reasons = append(reasons, seen(Claim, "it holds the data of %s", claims).unless("delete the claim, and its volume if that is retained"))
	}
	if n.Annotations[marks.ScaleDownDisabled] == "true" && n.Annotations[marks.KeptAnnotation] == "" {
		reasons = append(reasons, inferred(Annotation, "it is annotated %s", marks.ScaleDownDisabled).unless("remove that annotation from the node"))
	}
	if g.Target <= g.Min {
		reasons = append(reasons, seen(AtMin, "group %s is at its min of %s", g.Name, count(g.Min, "node")).unless("lower the min of group %s in the config", g.Name))
	}
	// Over external gRPC it takes each node for one of another group, and so never finds all of a group unneeded.
	if ptr.Deref(g.options().ZeroOrMaxNodeScaling, false) && g.Target > 1 {
		reasons = append(reasons, inferred(ZeroOrMax, "group %s may go only as a whole, which the autoscaler cannot do with an external provider", g.Name).
			unless("run `scale %s 0`, or remove the group's autoscaling.zeroOrMaxNodeScaling", g.Name))
	}
	after := c.total.plus(n, -1)
	if after.cores < a.Cores.Min {
		reasons = append(reasons, inferred(TotalLimit, "without it the cluster would have %d cores, and --cores-total keeps %d", after.cores, a.Cores.Min).unless("lower --cores-total"))
	}
	if after.memory < a.MemoryGiB.Min*gibibyte {
		reasons = append(reasons, inferred(TotalLimit, "without it the cluster would have %d GiB, and --memory-total keeps %d", after.memory/gibibyte, a.MemoryGiB.Min).unless("lower --memory-total"))
	}
	return reasons
}

func (c *cluster) coolDown(n *node) (reasons []reason) {
	a := c.Autoscaler
	if a.CoolDownKnown && !a.CoolingDown && !a.DelayByGroup && min(c.Now.Sub(latest(a.Added)), c.Now.Sub(latest(a.Removed))) > 2*a.ScanInterval {
		return nil // It has been restarted, and has forgotten what it did before.
	}
	after := func(what string, changes map[string]time.Time, delay time.Duration, flag string) {
		last := latest(changes)
		if a.DelayByGroup {
			last = changes[n.group.Name]
		}
		if left := last.Add(delay).Sub(c.Now); left > 0 {
			r := seen(CoolDown, "the autoscaler removes no node for %s more, as it %s one %s ago", span(left), what, span(c.Now.Sub(last)))
			r.Inferred = !a.CoolingDown
			reasons = append(reasons, r.unless("wait, or lower --%s", flag))
		}
	}
	after("added", a.Added, a.DelayAfterAdd, "scale-down-delay-after-add")
	after("removed", a.Removed, a.DelayAfterDelete, "scale-down-delay-after-delete")
	if len(reasons) == 0 && a.CoolingDown {
		return []reason{seen(CoolDown, "the autoscaler is in a cool-down, and does not say since when").
			unless("wait, or lower --scale-down-delay-after-add and --scale-down-delay-after-failure")}
	}
	return reasons
}

func latest(changes map[string]time.Time) (last time.Time) {
	for _, at := range changes {
		if at.After(last) {
			last = at
		}
	}
	return last
}

func (c *cluster) countdown(n *node, since time.Time) (r reason, over bool) {
	own := n.group.options()
	wait, key, flag := ptr.Deref(own.ScaleDownUnneededTime, c.Autoscaler.UnneededTime), "scaleDownUnneededTime", "scale-down-unneeded-time"
	if !marks.Ready(n.Node) {
		wait, key, flag = ptr.Deref(own.ScaleDownUnreadyTime, c.Autoscaler.UnreadyTime), "scaleDownUnreadyTime", "scale-down-unready-time"
	}
	due, left := "is due to go", since.Add(wait).Sub(c.Now)
	if left > 0 {
		due = "can go in " + span(left)
	}
	if g := n.group; g.chosen > g.Target-g.Min && g.Target > g.Min {
		due += fmt.Sprintf(", but the min lets only %d of the group's %d unneeded nodes go", g.Target-g.Min, g.chosen)
	}
	return seen(Countdown, "the autoscaler has found it unneeded for %s, and it %s", span(c.Now.Sub(since)), due).
		unless("wait, or lower --%s or the group's autoscaling.%s", flag, key), left <= 0
}

func (g *group) options() config.Autoscaling { return ptr.Deref(g.Autoscaling, config.Autoscaling{}) }

// unneededSince reads the taint with which the autoscaler marks a node that it means to remove.
func (n *node) unneededSince() (time.Time, bool) {
	for _, taint := range n.Spec.Taints {
		if seconds, err := strconv.ParseInt(taint.Value, 10, 64); taint.Key == marks.UnneededTaint && err == nil {
			return time.Unix(seconds, 0), true
		}
	}
	return time.Time{}, false
}

func (n *node) starting() bool {
	return n.instance != nil && (n.instance.Phase == provider.Pending || n.instance.Phase == provider.Joining)
}

func (n *node) leaving() bool {
	return n.instance != nil && (n.instance.Phase == provider.Draining || n.instance.Phase == provider.Failed) || marks.HasTaint(n.Node, marks.LeavingTaint)
}

// step says how far a new node has come.
func (n *node) step() string {
	return cmp.Or(n.instance.Detail, n.instance.Activity, string(n.instance.Phase))
}
