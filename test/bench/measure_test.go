//go:build e2e

package bench

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	watchtools "k8s.io/client-go/tools/watch"

	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

// poolLabel is what the pending pods select. A node counts once it is Ready and has this label.
const poolLabel = "bench.test/pool"

// driver makes nodes.
type driver interface {
	// arrange does what is done before anybody waits, and returns the request and its undoing.
	arrange(b *testing.B, c benchCase) (request func(context.Context) error, undo func())
}

// sample runs from the request to the last node, and to the last pod.
type sample struct {
	ready, pod time.Duration
	// commands counts the runs of multipass that began before ready, apart from listings.
	commands int
}

func measure(b *testing.B, cluster *testbed.Cluster, d driver, c benchCase) (s sample) {
	request, undo := d.arrange(b, c)
	for i := range c.Nodes {
		cluster.CreatePod(b, testbed.WebPod("pod-"+strconv.Itoa(i), map[string]string{poolLabel: "yes"}))
	}
	ctx, cancel := context.WithTimeout(b.Context(), 10*time.Minute)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	nodes, err := cluster.Client.CoreV1().Nodes().Watch(ctx, metav1.ListOptions{LabelSelector: poolLabel})
	must.Succeed(b, err)
	pods, err := cluster.Client.CoreV1().Pods(metav1.NamespaceDefault).Watch(ctx, metav1.ListOptions{})
	must.Succeed(b, err)

	start := time.Now()
	group.Go(func() error { return request(ctx) })
	group.Go(func() error {
		err := await(ctx, nodes, c.Nodes, marks.Ready)
		s.ready = time.Since(start)
		return err
	})
	group.Go(func() error {
		err := await(ctx, pods, c.Nodes, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
		s.pod = time.Since(start)
		return err
	})
	if err := group.Wait(); err != nil {
		b.Fatalf("%s: %v", c, err)
	}
	for _, command := range host.Commands() {
		if began := command.Start.Sub(start); began >= 0 && began < s.ready && command.Args[0] != "list" {
			s.commands++
		}
	}
	cluster.DeletePods(b)
	undo()
	return s
}

// await returns once a number of objects have each been seen in the wanted state.
func await[T metav1.Object](ctx context.Context, changes watch.Interface, count int, wanted func(T) bool) error {
	seen := map[string]bool{}
	_, err := watchtools.UntilWithoutRetry(ctx, changes, func(event watch.Event) (bool, error) {
		object, ok := event.Object.(T)
		if !ok {
			return false, fmt.Errorf("the watch failed: %v", event.Object)
		}
		if wanted(object) {
			seen[object.GetName()] = true
		}
		return len(seen) == count, nil
	})
	return err
}
