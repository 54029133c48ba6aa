//go:build unix

package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/internal/tools/scenario/report"
	"multipass-autoscaler/test/must"
)

const largeScenario = `
steps:
- create %[1]d worker nodes
- create %[2]d app pods
- assert %[1]d worker nodes
- assert %[2]d app pods
- assert %[2]d app pods are Running within 10m
nodeClasses: [{name: worker}]
podClasses:
- name: app
  labels: {np.runDuration: 1h}
  spec: {containers: [{name: app, image: app}]}
`

// BenchmarkBesideBareClient times the creation of the same nodes and pods by a scenario and by a
// bare client, each on a new control plane whose scheduler binds the pods meanwhile.
func BenchmarkBesideBareClient(b *testing.B) {
	nodeCount, podCount := 5**percent, 50**percent
	size := fmt.Sprintf("%d nodes, %d pods: ", nodeCount, podCount)
	bare, scripted := size+"bare client, seconds to create", size+"scenario, seconds to create and count"
	measured := figures{}
	for range *repetitions {
		onNewCluster(b, func(kubeconfig string) {
			started := time.Now()
			must.Succeed(b, createBare(b, kubeconfig, nodeCount, podCount))
			measured.add(bare, time.Since(started).Seconds())
		})
		onNewCluster(b, func(kubeconfig string) {
			cli := newCLI(b, "")
			must.Succeed(b, os.WriteFile(filepath.Join(cli.Dir, "s.yaml"), fmt.Appendf(nil, largeScenario, nodeCount, podCount), 0o600))
			started := time.Now()
			stdout := cli.Run(b, "scenario", "run", "s.yaml", "--kubeconfig", kubeconfig, "-o", "json")
			measured.add(size+"scenario, seconds until it has cleaned up", time.Since(started).Seconds())
			var result report.Result
			must.Succeed(b, json.Unmarshal([]byte(stdout), &result))
			setUp, lastStep := result.Started.Sub(started).Seconds(), result.Steps[len(result.Steps)-1]
			measured.add(scripted, setUp+lastStep.Start)
			measured.add(size+"scenario, seconds until all pods run", setUp+result.Seconds)
		})
	}
	measured.report(b, map[string][2]string{"scenario over bare client": {scripted, bare}})
}

func onNewCluster(b *testing.B, use func(kubeconfig string)) {
	plane := sandboxtest.Shared{Controllers: true}
	defer plane.Stop()
	use(plane.Get(b).Kubeconfig)
}

// createBare has as many requests under way as a scenario does at most, and the same encoding.
func createBare(b *testing.B, kubeconfig string, nodeCount, podCount int) error {
	access, err := nodes.RESTConfig(kubeconfig, "")
	must.Succeed(b, err)
	client := kubernetes.NewForConfigOrDie(access).CoreV1()
	var requests errgroup.Group
	requests.SetLimit(16)
	for i := range nodeCount {
		requests.Go(func() error {
			_, err := client.Nodes().Create(b.Context(), bareNode(i), metav1.CreateOptions{})
			return err
		})
	}
	must.Succeed(b, requests.Wait())
	for i := range podCount {
		requests.Go(func() error {
			_, err := client.Pods(metav1.NamespaceDefault).Create(b.Context(), barePod(i), metav1.CreateOptions{})
			return err
		})
	}
	return requests.Wait()
}

const (
	runKey, runID = "multipass-autoscaler.io/scenario", "bareruns"
	guardKey      = "multipass-autoscaler.io/guard"
	heldKey       = "multipass-autoscaler.io/fake-node"
)

func bareNode(index int) *corev1.Node {
	name := fmt.Sprint("worker-", index)
	resources := corev1.ResourceList{
		"pods": resource.MustParse("110"), "cpu": resource.MustParse("16"), "memory": resource.MustParse("128Gi"), "storage": resource.MustParse("2Ti"),
	}
	return &corev1.Node{
		Name: name, Labels: map[string]string{"np.class": "worker", corev1.LabelHostname: name, runKey: runID, guardKey: runID},
		Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: runKey, Value: runID, Effect: corev1.TaintEffectNoSchedule}}},
		Status: corev1.NodeStatus{
			Capacity: resources, Allocatable: resources,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

func barePod(index int) *corev1.Pod {
	return &corev1.Pod{
		Name: fmt.Sprint("app-", index), Labels: map[string]string{"np.class": "app", "np.runDuration": "1h", runKey: runID, heldKey: ""},
		Spec: corev1.PodSpec{
			Containers:   []corev1.Container{{Name: "app", Image: "app"}},
			NodeSelector: map[string]string{runKey: runID},
			Tolerations:  []corev1.Toleration{{Key: runKey, Value: runID}, {Key: heldKey}},
		},
	}
}
