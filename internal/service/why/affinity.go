package why

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// term is a pod's required affinity, or anti-affinity, to other pods.
type term struct {
	topologyKey string
	namespaces  []string
	selector    labels.Selector
}

func (c *cluster) termsOf(p *pod) (attracting, repelling []term) {
	resolve := func(written []corev1.PodAffinityTerm) (terms []term) {
		for _, t := range written {
			terms = append(terms, term{t.TopologyKey, c.namespacesOf(t, p), selectorOf(t.LabelSelector)})
		}
		return terms
	}
	if a := p.Spec.Affinity; a != nil && a.PodAffinity != nil {
		attracting = resolve(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	if a := p.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		repelling = resolve(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	return attracting, repelling
}

func (c *cluster) namespacesOf(t corev1.PodAffinityTerm, p *pod) []string {
	if len(t.Namespaces) == 0 && t.NamespaceSelector == nil {
		return []string{p.Namespace}
	}
	var names []string
	selector := selectorOf(t.NamespaceSelector)
	for i := range c.Namespaces.Items {
		if namespace := &c.Namespaces.Items[i]; slices.Contains(t.Namespaces, namespace.Name) || selector.Matches(labels.Set(namespace.Labels)) {
			names = append(names, namespace.Name)
		}
	}
	return names
}

// key tells a selector of everything from one of nothing, which print alike.
func (t term) key() string { return fmt.Sprint(t.namespaces, t.selector, t.selector.Empty()) }

func (t term) matches(p *pod) bool {
	return slices.Contains(t.namespaces, p.Namespace) && t.selector.Matches(labels.Set(p.Labels))
}

// attachAntiAffinities lets each pod know whose anti-affinity names it, as that binds it too.
func (c *cluster) attachAntiAffinities() {
	for _, owner := range c.pods {
		_, repelling := c.termsOf(owner)
		for _, t := range repelling {
			owners, isNew := c.tallyOf("owners"+t.key(), t.topologyKey)
			if owners.follow(owner); !isNew {
				continue
			}
			for _, p := range c.index.matching(t.namespaces, t.selector) {
				p.repelledBy = append(p.repelledBy, owners)
			}
		}
	}
}

func (c *cluster) affinityChecks(p *pod) (checks []check) {
	attracting, repelling := c.termsOf(p)
	matches := func(t term) *tally {
		matching, isNew := c.tallyOf("matches"+t.key(), t.topologyKey)
		if isNew {
			matching.follow(c.index.matching(t.namespaces, t.selector)...)
		}
		return matching
	}
	for _, t := range attracting {
		checks = append(checks, nearCheck{matches(t), t.selector, t.matches(p)})
	}
	for _, t := range repelling {
		checks = append(checks, apartCheck{matches(t), "the pod's anti-affinity keeps it from pods with " + t.selector.String()})
	}
	for _, owners := range p.repelledBy {
		checks = append(checks, apartCheck{owners, "the anti-affinity of other pods keeps the pod from them"})
	}
	return checks
}

// nearCheck needs some other pod in the node's domain.
type nearCheck struct {
	*tally
	selector labels.Selector
	// mayBeFirst is true for a pod that is one of those that it looks for.
	mayBeFirst bool
}

func (nearCheck) cause() Cause { return Affinity }

func (a nearCheck) allows(n *node) bool {
	_, has := n.Labels[a.topologyKey]
	return has && (a.in(n) > 0 || a.mayBeFirst && a.total == 0)
}

func (a nearCheck) refusal(*node) reason {
	return inferred(Affinity, "the pod's affinity needs a pod with %s in the same %s, and there is none", a.selector, a.topologyKey).
		unless("run such a pod where a group can grow beside it, or make the affinity preferred")
}

// apartCheck needs the node's domain to have none of some pods.
type apartCheck struct {
	*tally
	rule string
}

func (apartCheck) cause() Cause { return Affinity }

func (a apartCheck) allows(n *node) bool { return a.in(n) == 0 }

func (a apartCheck) refusal(n *node) reason {
	return inferred(Affinity, "%s, and %s has %d", a.rule, labelOf(n, a.topologyKey), a.in(n)).
		unless("add a group in another %s, or make the anti-affinity preferred", a.topologyKey)
}
