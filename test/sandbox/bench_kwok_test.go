//go:build unix

package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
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

			measured.add(underKwok, timePodsUnderKwok(b, nodes))
		}
	}
	measured.report(b, pairs)
}

var idleApp = deployment("app", "work", 0, "1500m", "")

func timePodsUnderKwok(b *testing.B, count int) float64 {
	shared := sandboxtest.Shared{Controllers: true}
	defer shared.Stop()
	plane := shared.Get(b)
	must.Succeed(b, manifest.Apply(b.Context(), plane.Config, []byte(kwokGroup+"---\n"+idleApp)))
	run := func(variable string, args ...string) *testbed.Process {
		cmd := exec.Command(os.Getenv(variable), append(args, "--kubeconfig="+plane.Kubeconfig)...)
		cmd.Env = []string{"HOME=" + b.TempDir(), "KUBECONFIG=" + plane.Kubeconfig, "KWOK_PROVIDER_MODE=local", "POD_NAMESPACE=default"}
		return testbed.Start(b, cmd)
	}
	defer run("KWOK", "--manage-all-nodes", "--node-lease-duration-seconds=40", "--config="+os.Getenv("KWOK_STAGES")).Kill()
	scaler := run("KWOK_AUTOSCALER", autoscaler.Args(config.Default(), "", config.Flags{
		"cloud-provider": {"kwok"}, "leader-elect": {"false"}, "address": {"127.0.0.1:0"}, "v": {"1"},
	})...)
	defer scaler.Kill()
	sandboxtest.Eventually(b, func() error {
		if scaler.Exited() {
			b.Fatal("the autoscaler has exited")
		}
		return contains(scaler.Log(), "No unschedulable pods")
	})
	return timePods(b, plane.Client, count)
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
