//go:build unix

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/internal/tools/sandbox/controlplane"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

// kwokGroup is the group of the benchmark, as the autoscaler's kwok provider reads it.
const kwokGroup = `
apiVersion: v1
kind: ConfigMap
metadata: {name: kwok-provider-config}
data:
  config: |
    readNodesFrom: configmap
    configmap: {name: kwok-provider-config}
    nodegroups: {fromNodeLabelKey: pool}
    nodes: {skipTaint: true}
  templates: |
    apiVersion: v1
    kind: List
    items:
    - apiVersion: v1
      kind: Node
      metadata: {name: work, labels: {pool: work}, annotations: {cluster-autoscaler.kwok.nodegroup/max-count: "1000"}}
      status:
        capacity: &size {cpu: "2", memory: 2Gi, pods: "110"}
        allocatable: *size
        conditions: [{type: Ready, status: "True"}]
`

// BenchmarkBesideKwok times pods that each need a new node, in the sandbox and under the autoscaler's kwok provider.
// Each run has a new control plane, and both autoscalers have the same flags.
func BenchmarkBesideKwok(b *testing.B) {
	for _, variable := range []string{"KWOK", "KWOK_STAGES", "KWOK_AUTOSCALER"} {
		if os.Getenv(variable) == "" {
			b.Skipf("$%s is not set; see docs/performance.md", variable)
		}
	}
	measured, pairs := figures{}, map[string][2]string{}
	for range *repetitions {
		for _, nodes := range []int{10, 2 * *percent} {
			inSandbox, underKwok := fmt.Sprintf("%d nodes: seconds in the sandbox", nodes), fmt.Sprintf("%d nodes: seconds under kwok", nodes)
			pairs[fmt.Sprintf("%d nodes: kwok over the sandbox", nodes)] = [2]string{underKwok, inSandbox}

			box := startWithAutoscaler(b, "listen: 127.0.0.1:0\nnodeGroups: [{name: work, max: 1000, labels: {pool: work}}]")
			box.apply(b, idleApp)
			measured.add(inSandbox, timePods(b, box.client, nodes))
			must.Succeed(b, box.process.Interrupt())

			measured.add(underKwok, timePodsUnderKwok(b, nodes, scaleByKwokProvider))
			measured.add(fmt.Sprintf("%d nodes: seconds at the floor", nodes), timePodsUnderKwok(b, nodes, scaleAtOnce))
		}
	}
	measured.report(b, pairs)
}

var idleApp = deployment("app", "work", 0, "1500m", "")

// scaler starts what makes Nodes, and returns its end.
type scaler func(b *testing.B, plane *controlplane.ControlPlane) (stop func())

func timePodsUnderKwok(b *testing.B, count int, scale scaler) float64 {
	shared := sandboxtest.Shared{Controllers: true}
	defer shared.Stop()
	plane := shared.Get(b)
	must.Succeed(b, manifest.Apply(b.Context(), plane.Config, []byte(kwokGroup+"---\n"+idleApp)))
	defer startBeside(b, plane, "KWOK", "--manage-all-nodes", "--node-lease-duration-seconds=40", "--config="+os.Getenv("KWOK_STAGES")).Kill()
	defer scale(b, plane)()
	return timePods(b, plane.Client, count)
}

func startBeside(b *testing.B, plane *controlplane.ControlPlane, variable string, args ...string) *testbed.Process {
	cmd := exec.Command(os.Getenv(variable), append(args, "--kubeconfig="+plane.Kubeconfig)...)
	cmd.Env = []string{"HOME=" + b.TempDir(), "KUBECONFIG=" + plane.Kubeconfig, "KWOK_PROVIDER_MODE=local", "POD_NAMESPACE=default"}
	return testbed.Start(b, cmd)
}

func scaleByKwokProvider(b *testing.B, plane *controlplane.ControlPlane) (stop func()) {
	process := startBeside(b, plane, "KWOK_AUTOSCALER", autoscaler.Args(config.Default(), "", config.Flags{
		"cloud-provider": {"kwok"}, "leader-elect": {"false"}, "address": {"127.0.0.1:0"}, "v": {"1"},
	})...)
	sandboxtest.Eventually(b, func() error {
		if process.Exited() {
			b.Fatal("the autoscaler has exited")
		}
		return contains(process.Log(), "No unschedulable pods")
	})
	return process.Kill
}

// scaleAtOnce is the floor: with no autoscaler, one request makes a Ready Node for each pod as soon as that exists.
func scaleAtOnce(b *testing.B, plane *controlplane.ControlPlane) (stop func()) {
	sandboxtest.Eventually(b, func() error {
		sets, err := plane.Client.AppsV1().ReplicaSets("default").List(b.Context(), metav1.ListOptions{})
		if err == nil && len(sets.Items) == 0 {
			return errors.New("the controllers have not started")
		}
		return err
	})
	pods, err := plane.Client.CoreV1().Pods("default").Watch(b.Context(), metav1.ListOptions{})
	must.Succeed(b, err)
	size := corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": resource.MustParse("2Gi"), "pods": resource.MustParse("110")}
	var requests errgroup.Group
	requests.Go(func() error {
		for event := range pods.ResultChan() {
			if pod, isPod := event.Object.(*corev1.Pod); isPod && event.Type == watch.Added {
				node := &corev1.Node{Name: pod.Name, Labels: map[string]string{"pool": "work"}, Status: corev1.NodeStatus{
					Capacity: size, Allocatable: size, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
				}}
				requests.Go(func() error {
					_, err := plane.Client.CoreV1().Nodes().Create(b.Context(), node, metav1.CreateOptions{})
					return err
				})
			}
		}
		return nil
	})
	return func() {
		pods.Stop()
		must.Succeed(b, requests.Wait())
	}
}

// timePods returns the seconds from scaling idleApp until all its pods run.
func timePods(b *testing.B, client kubernetes.Interface, count int) float64 {
	pods := cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "pods", "default", fields.OneTermEqualSelector("status.phase", "Running"))
	started, running := time.Now(), map[string]bool{}
	_, err := client.AppsV1().Deployments("default").Patch(b.Context(), "app", types.MergePatchType,
		fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, count), metav1.PatchOptions{})
	must.Succeed(b, err)
	_, err = watchtools.UntilWithSync(b.Context(), pods, &corev1.Pod{}, nil, func(event watch.Event) (bool, error) {
		if pod, isPod := event.Object.(*corev1.Pod); isPod {
			running[pod.Spec.NodeName] = true
		}
		return len(running) == count, nil
	})
	must.Succeed(b, err)
	return time.Since(started).Seconds()
}
