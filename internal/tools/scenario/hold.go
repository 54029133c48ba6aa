package scenario

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// Held is a file's fake nodes, to be kept up outside a scenario.
type Held struct{ classes classes }

// LoadHeld reads a file of node classes, which must ask for at least one node.
func LoadHeld(nodesFile string) (*Held, error) {
	h := &Held{}
	if _, err := h.classes.load(nodesFile); err != nil {
		return nil, err
	}
	for _, class := range h.classes.nodes {
		if class.Count > 0 {
			return h, nil
		}
	}
	return nil, fmt.Errorf(`%s: expected "nodeClasses", with a class whose count is at least 1`, nodesFile)
}

// Hold calls up once the nodes exist, and keeps them until ctx ends. It then fails their live pods,
// and deletes them.
func (h *Held) Hold(ctx context.Context, target *Target, up func(names []string)) error {
	client, err := kubernetes.NewForConfig(target.Access)
	if err != nil {
		return err
	}
	// Without this, a cluster that is down would be waited for in silence.
	if _, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		return err
	}
	nodes, err := startFakeNodes(ctx, client, heldOwner())
	if err != nil {
		return err
	}
	if err = h.create(ctx, nodes); err == nil {
		up(nodes.names(""))
		<-ctx.Done()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	return errors.Join(err, nodes.close(ctx), failLivePods(ctx, client, nodes))
}

func (h *Held) create(ctx context.Context, nodes *fakeNodes) error {
	for _, name := range slices.Sorted(maps.Keys(h.classes.nodes)) {
		class := h.classes.nodes[name]
		if err := nodes.create(ctx, class, class.Count); err != nil {
			return err
		}
	}
	return nil
}

func failLivePods(ctx context.Context, client kubernetes.Interface, nodes *fakeNodes) error {
	live, err := client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return err
	}
	ours := slices.DeleteFunc(live.Items, func(pod corev1.Pod) bool { return !nodes.made(pod.Spec.NodeName) || !nodes.owner.owns(&pod.Spec) })
	return setPhases(ctx, client, ours, corev1.PodFailed)
}
