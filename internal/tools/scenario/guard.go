package scenario

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"multipass-autoscaler/internal/tools/fakenode"
)

// guardLabel holds a guard's name on the nodes that it guards, and on its own Node and pod.
const guardLabel = "multipass-autoscaler.io/guard"

// guard keeps away the foreign pods that no taint can: those that tolerate every one. It is a pod
// with an anti-affinity to all pods but the owner's, whose topology is the whole set of fake nodes.
// It has a Node of its own, so that it takes no room, and no pod gains by preempting it.
type guard struct {
	name   string
	owner  owner
	client kubernetes.Interface
}

func newGuard(client kubernetes.Interface, owner owner) guard {
	return guard{name: "scenario-guard-" + newID(), owner: owner, client: client}
}

func isGuard(object metav1.Object) bool { return object.GetLabels()[guardLabel] == object.GetName() }

// node has no resources. Its label and taint have the owner's key, but never the owner's value.
func (g guard) node() *corev1.Node {
	const value = "guard"
	return &corev1.Node{
		Name: g.name, Labels: map[string]string{guardLabel: g.name, g.owner.Key: value},
		Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: g.owner.Key, Value: value, Effect: g.owner.Effect}}},
	}
}

func (g guard) pod() *corev1.Pod {
	foreign := metav1.LabelSelectorRequirement{Key: g.owner.Key, Operator: metav1.LabelSelectorOpNotIn, Values: []string{g.owner.Value}}
	return &corev1.Pod{
		Name: g.name, Labels: map[string]string{guardLabel: g.name},
		// A mirror pod needs no ServiceAccount, and a drain leaves it.
		Annotations: map[string]string{corev1.MirrorPodAnnotationKey: g.name},
		Spec: corev1.PodSpec{
			NodeName:    g.name,
			Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Containers:  []corev1.Container{{Name: "never-runs", Image: "registry.k8s.io/pause:3.10"}},
			Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
					TopologyKey:       guardLabel,
					NamespaceSelector: &metav1.LabelSelector{},
					LabelSelector:     &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{foreign}},
				}},
			}},
		},
	}
}

func (g guard) createPod(ctx context.Context) error {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	if _, err := g.client.CoreV1().Pods(metav1.NamespaceSystem).Create(ctx, g.pod(), metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("creating the pod in kube-system that keeps other pods off the fake nodes: %w", err)
	}
	return nil
}

// remove deletes the nodes that it guards and its own, and then its pod.
func (g guard) remove(ctx context.Context) error {
	nodes, err := g.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: guardLabel + "=" + g.name})
	if err != nil {
		return err
	}
	guarded := slices.DeleteFunc(slices.Clone(nodes.Items), func(node corev1.Node) bool { return isGuard(&node) })
	own := slices.DeleteFunc(nodes.Items, func(node corev1.Node) bool { return !isGuard(&node) })
	for _, batch := range [][]corev1.Node{guarded, own} {
		if err := forEach(ctx, len(batch), func(ctx context.Context, i int) error {
			return fakenode.Delete(ctx, g.client, batch[i].Name, batch[i].UID)
		}); err != nil {
			return err
		}
	}
	return ignoreGone(g.client.CoreV1().Pods(metav1.NamespaceSystem).Delete(ctx, g.name, *metav1.NewDeleteOptions(0)))
}
