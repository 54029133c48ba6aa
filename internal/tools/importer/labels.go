package importer

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"multipass-autoscaler/internal/tools/importer/snapshot"
)

// usedLabels are the keys that some selector has. No other label can change where a pod runs.
type usedLabels struct{ ofPods, ofNamespaces sets.Set[string] }

func (p *plan) usedLabels() usedLabels {
	used := usedLabels{sets.New[string](), sets.New[string]()}
	for _, budget := range p.found.Budgets {
		used.ofPods.Insert(keysOf(budget.Spec.Selector)...)
	}
	for _, w := range p.allWorkloads() {
		if w.Kind != snapshot.KindJob {
			used.ofPods.Insert(keysOf(w.Selector)...)
		}
		for _, spread := range w.Template.Spec.TopologySpreadConstraints {
			used.ofPods.Insert(keysOf(spread.LabelSelector)...).Insert(spread.MatchLabelKeys...)
		}
		for _, term := range w.Template.PodAffinityTerms() {
			used.ofPods.Insert(slices.Concat(keysOf(term.LabelSelector), term.MatchLabelKeys, term.MismatchLabelKeys)...)
			used.ofNamespaces.Insert(keysOf(term.NamespaceSelector)...)
		}
	}
	used.ofNamespaces.Delete(corev1.LabelMetadataName)
	return used
}

func keysOf(selector *metav1.LabelSelector) (keys []string) {
	if selector == nil {
		return nil
	}
	for key := range selector.MatchLabels {
		keys = append(keys, key)
	}
	for _, requirement := range selector.MatchExpressions {
		keys = append(keys, requirement.Key)
	}
	return keys
}

func isSetByController(key string) bool {
	return slices.Contains([]string{
		appsv1.DefaultDeploymentUniqueLabelKey, appsv1.ControllerRevisionHashLabelKey, "pod-template-generation",
		appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel,
		batchv1.JobNameLabel, batchv1.ControllerUidLabel, batchv1.JobCompletionIndexAnnotation, "job-name", "controller-uid",
	}, key)
}
