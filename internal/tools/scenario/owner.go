package scenario

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// The keys of the taints, and labels, on fake nodes.
const (
	scenarioKey = "multipass-autoscaler.io/scenario"
	// HeldKey is on the nodes of Hold. A pod that is to run there must tolerate it by name, and have it as a label.
	HeldKey = "multipass-autoscaler.io/fake-node"
)

// owner is the taint of a set of fake nodes. A pod belongs to their owner exactly when it names the
// taint in a toleration. To pass their guard, it also has the taint's key and value as a label.
type owner corev1.Taint

func newID() string { return strings.ToLower(rand.Text()[:8]) }

func scenarioOwner(run string) owner {
	return owner{Key: scenarioKey, Value: run, Effect: corev1.TaintEffectNoSchedule}
}

func heldOwner() owner { return owner{Key: HeldKey, Effect: corev1.TaintEffectNoSchedule} }

func (o owner) owns(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == o.Key && t.Value == o.Value })
}

func (o owner) labels(object metav1.Object) bool {
	value, has := object.GetLabels()[o.Key]
	return has && value == o.Value
}

// selector matches the label of the owner's pods and objects.
func (o owner) selector() string { return o.Key + "=" + o.Value }

// claim marks a pod as the scenario's, and admits it to fake nodes.
func (r *runner) claim(pod *corev1.Pod) {
	for _, o := range []owner{r.owner, heldOwner()} {
		toleration := corev1.Toleration{Key: o.Key, Operator: corev1.TolerationOpEqual, Value: o.Value, Effect: o.Effect}
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration)
		pod.Labels = labels.Merge(pod.Labels, labels.Set{o.Key: o.Value})
	}
	r.scenario.speed.Pod(pod)
	if r.fakeNodesOnly {
		pod.Spec.NodeSelector = labels.Merge(pod.Spec.NodeSelector, labels.Set{r.owner.Key: r.owner.Value})
	}
}

// claimTemplates claims every pod spec in an object of any kind, custom ones included. It goes by
// shape: a list of containers, under a key named spec.
func (r *runner) claimTemplates(value any) error {
	var children []any
	switch value := value.(type) {
	case []any:
		children = value
	case map[string]any:
		spec, _ := value["spec"].(map[string]any)
		if _, isPod := spec["containers"].([]any); isPod {
			return r.claimUnstructured(value, spec)
		}
		r.narrowSelector(value)
		children = slices.Collect(maps.Values(value))
	}
	for _, child := range children {
		if err := r.claimTemplates(child); err != nil {
			return err
		}
	}
	return nil
}

// narrowSelector keeps a controller from adopting pods or ReplicaSets that only have the same labels as its
// template. They would be deleted with it.
func (r *runner) narrowSelector(spec map[string]any) {
	selector, _ := spec["selector"].(map[string]any)
	if _, hasPods, _ := unstructured.NestedSlice(spec, "template", "spec", "containers"); !hasPods || len(selector) == 0 {
		return
	}
	_, hasLabels := selector["matchLabels"]
	_, hasExpressions := selector["matchExpressions"]
	if hasLabels || hasExpressions { // That of a ReplicationController has neither: it is the labels.
		selector = ensureMap(selector, "matchLabels")
	}
	selector[r.owner.Key] = r.owner.Value
}

// ensureMap returns the map under a key, which it makes if need be.
func ensureMap(parent map[string]any, key string) map[string]any {
	child, _ := parent[key].(map[string]any)
	if child == nil {
		child = map[string]any{}
		parent[key] = child
	}
	return child
}

// claimUnstructured touches only the fields that claim sets, so that unknown ones survive.
func (r *runner) claimUnstructured(template, spec map[string]any) error {
	metadata := ensureMap(template, "metadata")
	before := map[string]any{
		"metadata": map[string]any{"labels": metadata["labels"], "annotations": metadata["annotations"]},
		"spec":     map[string]any{"tolerations": spec["tolerations"], "nodeSelector": spec["nodeSelector"]},
	}
	var pod corev1.Pod
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(before, &pod); err != nil {
		return fmt.Errorf("its pods' labels, annotations, tolerations or nodeSelector: %w", err)
	}
	r.claim(&pod)
	after, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&pod.Spec)
	delete(after, "containers")
	maps.Copy(spec, after)
	if len(pod.Annotations) > 0 {
		err = errors.Join(err, unstructured.SetNestedStringMap(metadata, pod.Annotations, "annotations"))
	}
	return errors.Join(err, unstructured.SetNestedStringMap(metadata, pod.Labels, "labels"))
}
