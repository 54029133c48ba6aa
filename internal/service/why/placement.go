package why

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// placement is what a pod asks of a node's labels and taints.
type placement struct {
	spec     *corev1.PodSpec
	affinity nodeaffinity.RequiredNodeAffinity
}

func newPlacement(p *corev1.Pod) placement {
	return placement{&p.Spec, nodeaffinity.GetRequiredNodeAffinity(p)}
}

// key is equal for pods that ask the same.
func (p placement) key() string {
	asked := corev1.PodSpec{NodeSelector: p.spec.NodeSelector, Tolerations: p.spec.Tolerations}
	if p.spec.Affinity != nil {
		asked.Affinity = &corev1.Affinity{NodeAffinity: p.spec.Affinity.NodeAffinity}
	}
	return encode(&asked)
}

func encode(spec *corev1.PodSpec) string {
	encoded, _ := spec.Marshal() // It has no way to fail.
	return string(encoded)
}

func (p placement) admits(n *node) bool { return p.selects(n) && p.tolerates(n) }

func (p placement) selects(n *node) bool {
	matches, _ := p.affinity.Match(n.Node) // What does not parse matches nothing, for the scheduler too.
	return matches
}

func (p placement) tolerates(n *node) bool {
	_, found := p.untolerated(n)
	return !found
}

func (p placement) untolerated(n *node) (corev1.Taint, bool) {
	bars := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	return schedulinghelper.FindMatchingUntoleratedTaint(logr.Discard(), n.Spec.Taints, p.spec.Tolerations, bars, true)
}

// mismatch says which of the pod's demands the node's labels do not meet.
func (p placement) mismatch(n *node) string {
	for _, key := range slices.Sorted(maps.Keys(p.spec.NodeSelector)) {
		if value, has := n.Labels[key]; !has || value != p.spec.NodeSelector[key] {
			return fmt.Sprintf("the pod's nodeSelector needs %s=%s, and the node has %s", key, p.spec.NodeSelector[key], labelOf(n, key))
		}
	}
	return "the pod's node affinity needs " + unmet(p.spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, n)
}

// unmet gives, for each of a selector's alternatives, the first demand that a node does not meet.
func unmet(selector *corev1.NodeSelector, n *node) string {
	var alternatives []string
	for _, term := range selector.NodeSelectorTerms {
		fails := func(demand corev1.NodeSelectorRequirement) bool {
			alone := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{demand}}}}
			matches, _ := schedulinghelper.MatchNodeSelectorTerms(n.Node, alone)
			return !matches
		}
		if i := slices.IndexFunc(term.MatchExpressions, fails); i >= 0 {
			demand := term.MatchExpressions[i]
			alternatives = append(alternatives, fmt.Sprintf("%s (the node has %s)", describeDemand(demand), labelOf(n, demand.Key)))
		} else if len(term.MatchFields) > 0 {
			alternatives = append(alternatives, describeDemand(term.MatchFields[0]))
		}
	}
	if len(alternatives) == 0 {
		return "what no node has, as its terms are empty"
	}
	return strings.Join(alternatives, ", or ")
}

func describeDemand(demand corev1.NodeSelectorRequirement) string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", demand.Key, demand.Operator, strings.Join(demand.Values, ",")))
}

func labelOf(n *node, key string) string {
	switch value, has := n.Labels[key]; {
	case !has:
		return "no such label"
	case key == corev1.LabelHostname && strings.HasPrefix(value, "("):
		return "a name of its own"
	default:
		return key + "=" + value
	}
}
