package why

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// spreadCheck is a topology spread constraint that must be met.
type spreadCheck struct {
	corev1.TopologySpreadConstraint
	*tally
	// self is 1 if the pod counts toward its own constraint.
	self int
	// domains includes that of a node that is being drained, as the autoscaler does.
	domains int
}

func (c *cluster) spreadChecks(p *pod, place placement) (checks []check) {
	for _, constraint := range p.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable != corev1.DoNotSchedule {
			continue
		}
		selector := spreadSelector(constraint, p)
		bySelector := ptr.Deref(constraint.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor
		byTaints := ptr.Deref(constraint.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor
		nodesKey := fmt.Sprint(bySelector, byTaints, place.key())
		t, isNew := c.tallyOf(fmt.Sprint("spread", p.Namespace, selector, nodesKey), constraint.TopologyKey)
		if isNew {
			t.counts = func(n *node) bool { return (!bySelector || place.selects(n)) && (!byTaints || place.tolerates(n)) }
			t.follow(slices.DeleteFunc(c.index.matching([]string{p.Namespace}, selector), func(other *pod) bool { return other.DeletionTimestamp != nil })...)
		}
		rule := spreadCheck{TopologySpreadConstraint: constraint, tally: t, domains: c.countDomains(nodesKey, t)}
		if selector.Matches(labels.Set(p.Labels)) {
			rule.self = 1
		}
		checks = append(checks, rule)
	}
	return checks
}

// countDomains does so once for all the spreads over the same nodes.
func (c *cluster) countDomains(nodesKey string, t *tally) int {
	key := t.topologyKey + " " + nodesKey
	if _, known := c.domains[key]; !known {
		found := sets.New[string]()
		for _, n := range c.nodes {
			if domain, counts := t.domain(n); counts {
				found.Insert(domain)
			}
		}
		c.domains[key] = found.Len()
	}
	return c.domains[key]
}

func spreadSelector(constraint corev1.TopologySpreadConstraint, p *pod) labels.Selector {
	own := labels.Set{}
	for _, key := range constraint.MatchLabelKeys {
		if value, has := p.Labels[key]; has {
			own[key] = value
		}
	}
	requirements, _ := own.AsSelector().Requirements()
	return selectorOf(constraint.LabelSelector).Add(requirements...)
}

// floor is the count that the skew is measured from.
func (s spreadCheck) floor() int {
	if s.domains < int(ptr.Deref(s.MinDomains, 1)) {
		return 0
	}
	return s.emptiest(s.domains)
}

func (spreadCheck) cause() Cause { return Spread }

func (s spreadCheck) allows(n *node) bool {
	_, has := n.Labels[s.TopologyKey]
	excess := s.in(n) + s.self - int(s.MaxSkew)
	return has && (excess <= 0 || excess <= s.floor())
}

func (s spreadCheck) refusal(n *node) reason {
	if _, has := n.Labels[s.TopologyKey]; !has {
		return inferred(Spread, "the pod spreads over %s, and the node has no such label", s.TopologyKey).
			unless("give a group the label %s, or make the spread ScheduleAnyway", s.TopologyKey)
	}
	return inferred(Spread, "%s has %s of the pod's spread, against %d in the emptiest domain, and maxSkew is %d",
		labelOf(n, s.TopologyKey), count(s.in(n), "pod"), s.floor(), s.MaxSkew).
		unless("let a group grow in the emptiest %s, raise maxSkew, or make the spread ScheduleAnyway", s.TopologyKey)
}
