package scenario

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// Held is a file's fake nodes, to be kept up outside a scenario.
type Held []nodeClass

// LoadHeld reads a file of node classes, which must ask for at least one node.
func LoadHeld(nodesFile string) (Held, error) {
	var all classes
	if _, err := all.load(nodesFile); err != nil {
		return nil, err
	}
	var held Held
	for _, name := range slices.Sorted(maps.Keys(all.nodes)) {
		if class := all.nodes[name]; class.Count > 0 {
			held = append(held, class)
		}
	}
	if len(held) == 0 {
		return nil, fmt.Errorf(`%s: expected "nodeClasses", with a class whose count is at least 1`, nodesFile)
	}
	return held, nil
}

// Hold calls up once the nodes exist, and keeps them until ctx ends. It then fails their live pods,
// and deletes them.
func (h Held) Hold(ctx context.Context, target *Target, journalDir string, up func(names []string)) (err error) {
	held, err := target.begin(ctx, heldOwner(), "scenario hold", journalDir, io.Discard)
	if err != nil {
		return err
	}
	nodes, err := held.startFakeNodes(ctx, 1)
	if err != nil {
		return errors.Join(err, held.undo(ctx))
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		nodes.fleet.Stop()
		err = errors.Join(err, held.undo(ctx), failLivePods(ctx, target.client, nodes))
	}()
	for _, class := range h {
		if err := nodes.create(ctx, class, class.Count); err != nil {
			return err
		}
	}
	up(nodes.names(""))
	<-ctx.Done()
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
