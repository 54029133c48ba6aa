package why

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"multipass-autoscaler/provider/marks"
)

// podIndex finds the pods of a selector without trying each one.
type podIndex map[podLabel][]*pod

// podLabel stands for a whole namespace if it has no key.
type podLabel struct{ namespace, key, value string }

func newPodIndex(pods []*pod) podIndex {
	index := podIndex{}
	add := func(label podLabel, p *pod) { index[label] = append(index[label], p) }
	for _, p := range pods {
		if marks.Finished(p.Pod) {
			continue
		}
		add(podLabel{namespace: p.Namespace}, p)
		for key, value := range p.Labels {
			add(podLabel{p.Namespace, key, value}, p)
		}
	}
	return index
}

func (index podIndex) matching(namespaces []string, selector labels.Selector) (pods []*pod) {
	requirements, _ := selector.Requirements()
	for _, namespace := range namespaces {
		fewest := index[podLabel{namespace: namespace}]
		for _, requirement := range requirements {
			value, exact := selector.RequiresExactMatch(requirement.Key())
			if having := index[podLabel{namespace, requirement.Key(), value}]; exact && len(having) < len(fewest) {
				fewest = having
			}
		}
		pods = append(pods, slices.DeleteFunc(slices.Clone(fewest), func(p *pod) bool { return !selector.Matches(labels.Set(p.Labels)) })...)
	}
	return pods
}

// selectorOf matches nothing for nil, and for what the API server would have refused.
func selectorOf(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}
