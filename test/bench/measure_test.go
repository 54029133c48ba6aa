//go:build e2e

package bench

import (
	"bufio"
	"context"
	_ "embed"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	watchtools "k8s.io/client-go/tools/watch"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

// poolLabel is what the pending pods select.
const poolLabel = "bench.test/pool"

//go:embed called.yaml
var called []byte

// driver makes nodes.
type driver interface {
	// arrange does what is done before anybody waits, and returns the request and its undoing.
	arrange(b *testing.B, c benchCase) (request func(context.Context) error, undo func())
}

// sample runs from the request until the last Node is Ready, and until the last pod has called the Service.
type sample struct{ ready, serving time.Duration }

// stopwatch times requests by the log of a Service on the control plane.
type stopwatch struct {
	cluster *testbed.Cluster
	rounds  int
}

func newStopwatch(b *testing.B, cluster *testbed.Cluster) *stopwatch {
	must.Succeed(b, manifest.Apply(b.Context(), cluster.Config, called))
	s := &stopwatch{cluster: cluster}
	sandboxtest.Eventually(b, func() error {
		log, err := s.followCalls(b.Context())
		if err != nil {
			return err
		}
		return log.Close()
	})
	return s
}

func (s *stopwatch) followCalls(ctx context.Context) (io.ReadCloser, error) {
	return s.cluster.Client.CoreV1().Pods("bench").GetLogs("called", &corev1.PodLogOptions{Follow: true, TailLines: new(int64(0))}).Stream(ctx)
}

func (s *stopwatch) measure(b *testing.B, d driver, c benchCase) (took sample) {
	request, undo := d.arrange(b, c)
	s.rounds++
	prefix := fmt.Sprintf("caller-%d-", s.rounds)
	for i := range c.Nodes {
		s.cluster.CreatePod(b, caller(fmt.Sprint(prefix, i)))
	}
	ctx, cancel := context.WithTimeout(b.Context(), 30*time.Minute) // Emulated guests need it.
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	nodes, err := s.cluster.Client.CoreV1().Nodes().Watch(ctx, metav1.ListOptions{LabelSelector: poolLabel})
	must.Succeed(b, err)
	calls, err := s.followCalls(ctx)
	must.Succeed(b, err)
	defer calls.Close()

	start := time.Now()
	group.Go(func() error { return request(ctx) })
	group.Go(func() error {
		defer func() { took.ready = time.Since(start) }()
		return awaitReady(ctx, nodes, c.Nodes)
	})
	group.Go(func() error {
		defer func() { took.serving = time.Since(start) }()
		return awaitCalls(calls, prefix, c.Nodes)
	})
	if err := group.Wait(); err != nil {
		b.Fatalf("%s: %v", c, err)
	}
	s.cluster.DeletePods(b)
	undo()
	return took
}

// caller needs a new node to itself. Its tries overlap, so that a packet which is lost before the node's network
// works costs no timeout of the resolver's.
func caller(name string) *corev1.Pod {
	interval := "0.1"
	if rig.Real() {
		interval = "2" // An emulated guest takes much of that over a try, and more would pile up.
	}
	callers := map[string]string{"app": "caller"}
	return &corev1.Pod{
		Name: name, Labels: callers,
		Spec: corev1.PodSpec{
			NodeSelector: map[string]string{poolLabel: "yes"},
			Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
				{LabelSelector: &metav1.LabelSelector{MatchLabels: callers}, TopologyKey: corev1.LabelHostname},
			}}},
			Containers: []corev1.Container{{Name: "caller", Image: testbed.Busybox, Command: []string{"sh", "-c", `
				until [ -e /done ]; do
					wget -O - "http://called.bench.svc.cluster.local./$0" 2>&1 | grep -q HTTP/1 && touch /done &
					sleep "$1"
				done
				sleep 1d`, name, interval}}},
		},
	}
}

func awaitReady(ctx context.Context, nodes watch.Interface, count int) error {
	ready := map[string]bool{}
	_, err := watchtools.UntilWithoutRetry(ctx, nodes, func(event watch.Event) (bool, error) {
		node, ok := event.Object.(*corev1.Node)
		if !ok {
			return false, fmt.Errorf("the watch failed: %v", event.Object)
		}
		if marks.Ready(node) {
			ready[node.Name] = true
		}
		return len(ready) == count, nil
	})
	return err
}

func awaitCalls(log io.Reader, prefix string, count int) error {
	callers := map[string]bool{}
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if _, caller, found := strings.Cut(lines.Text(), prefix); found {
			callers[caller] = true
		}
		if len(callers) == count {
			return nil
		}
	}
	return fmt.Errorf("only %d of %d pods have called", len(callers), count)
}
