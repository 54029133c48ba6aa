package snapshot

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// keepPlacement takes the rules for where a pod runs, less those that name a host.
func (t *Template) keepPlacement(from *corev1.PodSpec) {
	t.Spec.NodeSelector = Only(from.NodeSelector, func(key string) bool { return key != corev1.LabelHostname })
	t.Pinned = from.NodeName != "" || len(t.Spec.NodeSelector) < len(from.NodeSelector)
	t.lose(LostHostName, t.Pinned)

	t.Spec.TopologySpreadConstraints = from.TopologySpreadConstraints
	for _, spread := range t.Spec.TopologySpreadConstraints {
		unmerge(spread.LabelSelector, spread.MatchLabelKeys)
	}
	if from.Affinity == nil || *from.Affinity == (corev1.Affinity{}) {
		return
	}
	t.Spec.Affinity = from.Affinity
	for _, term := range t.PodAffinityTerms() {
		unmerge(term.LabelSelector, slices.Concat(term.MatchLabelKeys, term.MismatchLabelKeys))
	}
	if affinity := t.Spec.Affinity.NodeAffinity; affinity != nil {
		t.dropHostNames(affinity)
	}
}

// unmerge takes back what the API server adds to a pod's selector, as it refuses a pod that has it already.
func unmerge(selector *metav1.LabelSelector, keys []string) {
	if selector != nil {
		selector.MatchExpressions = slices.DeleteFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
			return slices.Contains(keys, r.Key)
		})
	}
}

func (t *Template) dropHostNames(affinity *corev1.NodeAffinity) {
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		t.Pinned = t.Pinned || slices.ContainsFunc(required.NodeSelectorTerms, picksHosts)
		for i := range required.NodeSelectorTerms {
			if t.emptiesWithoutHosts(&required.NodeSelectorTerms[i]) { // Terms are alternatives, so any node will now do.
				affinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
			}
		}
	}
	var preferred []corev1.PreferredSchedulingTerm
	for _, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		if !t.emptiesWithoutHosts(&term.Preference) {
			preferred = append(preferred, term)
		}
	}
	affinity.PreferredDuringSchedulingIgnoredDuringExecution = preferred
}

func picksHosts(term corev1.NodeSelectorTerm) bool {
	return slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(r corev1.NodeSelectorRequirement) bool {
		return r.Operator == corev1.NodeSelectorOpIn && (r.Key == corev1.LabelHostname || r.Key == metav1.ObjectNameField)
	})
}

func (t *Template) emptiesWithoutHosts(term *corev1.NodeSelectorTerm) bool {
	before := len(term.MatchExpressions) + len(term.MatchFields)
	term.MatchFields = nil
	term.MatchExpressions = slices.DeleteFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
		return r.Key == corev1.LabelHostname && len(r.Values) > 0
	})
	changed := len(term.MatchExpressions) < before
	t.lose(LostHostName, changed)
	return changed && len(term.MatchExpressions) == 0
}

// PodAffinityTerms returns every rule about other pods, for or against, required or preferred.
func (t *Template) PodAffinityTerms() (terms []corev1.PodAffinityTerm) {
	if t.Spec.Affinity == nil {
		return nil
	}
	for _, rules := range []*corev1.PodAffinity{t.Spec.Affinity.PodAffinity, (*corev1.PodAffinity)(t.Spec.Affinity.PodAntiAffinity)} {
		if rules == nil {
			continue
		}
		terms = append(terms, rules.RequiredDuringSchedulingIgnoredDuringExecution...)
		for _, weighted := range rules.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, weighted.PodAffinityTerm)
		}
	}
	return terms
}

// NodeLabelKeys returns the keys by which the pod tells nodes apart.
func (t *Template) NodeLabelKeys() (keys []string) {
	for key := range t.Spec.NodeSelector {
		keys = append(keys, key)
	}
	for _, spread := range t.Spec.TopologySpreadConstraints {
		keys = append(keys, spread.TopologyKey)
	}
	for _, term := range t.PodAffinityTerms() {
		keys = append(keys, term.TopologyKey)
	}
	if t.Spec.Affinity == nil || t.Spec.Affinity.NodeAffinity == nil {
		return keys
	}
	var terms []corev1.NodeSelectorTerm
	if required := t.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		terms = slices.Clone(required.NodeSelectorTerms)
	}
	for _, preferred := range t.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
		terms = append(terms, preferred.Preference)
	}
	for _, term := range terms {
		for _, requirement := range term.MatchExpressions {
			keys = append(keys, requirement.Key)
		}
	}
	return keys
}
