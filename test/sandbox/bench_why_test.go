//go:build unix

package sandbox

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

// BenchmarkWhy times the commands with ten pods to a node, of which one in ten fits no group.
func BenchmarkWhy(b *testing.B) {
	measured, pairs := figures{}, map[string][2]string{}
	name := func(nodes int, command string) string { return fmt.Sprintf("%d nodes: seconds for %s", nodes, command) }
	for _, nodes := range []int{*percent, 10 * *percent} {
		box := start(b, newCLI(b, fmt.Sprintf("listen: 127.0.0.1:0\nnodeGroups: [{name: small, max: %d}, {name: other}]", nodes)))
		box.Run(b, "scale", "small", strconv.Itoa(nodes), "--wait")
		box.fill(b, 10*nodes)
		for range *repetitions {
			for _, command := range []struct {
				name, says string
				cmd        *exec.Cmd
			}{
				{"status", "app-", box.Command(b.Context(), "status")},
				{"why", "app-", box.Command(b.Context(), "why")},
				{"why -o json", "app-", box.Command(b.Context(), "why", "-o", "json")},
				{"why pod", "app-", box.Command(b.Context(), "why", "pod/app-9")},
				{"why node", "Node ", box.Command(b.Context(), "why", "node", box.nodes(b)[0].Name)},
				{"import", "scenario.yaml", box.BareCommand(b.Context(), "import", "--kubeconfig", statedir.Kubeconfig(box.StateDir), "--dir", b.TempDir())},
			} {
				started := time.Now()
				stdout, err := testbed.Output(command.cmd)
				must.Succeed(b, err)
				must.Succeed(b, contains(stdout, command.says))
				measured.add(name(nodes, command.name), time.Since(started).Seconds())
				pairs["ten times the size: "+command.name] = [2]string{name(10**percent, command.name), name(*percent, command.name)}
			}
			time.Sleep(2 * time.Second) // The provider would otherwise answer status from its last reading.
		}
		must.Succeed(b, box.process.Interrupt())
	}
	measured.report(b, pairs)
}

// BenchmarkRollout times the start of one among many nodes, and the whole of one among a few.
func BenchmarkRollout(b *testing.B) {
	measured, pairs := figures{}, map[string][2]string{}
	for command, usual := range map[string]int{"rollout": *percent, "rollout --wait": 3} {
		name := func(nodes int) string { return fmt.Sprintf("%d nodes: seconds for %s", nodes, command) }
		pairs["ten times the size: "+command] = [2]string{name(10 * usual), name(usual)}
		for _, nodes := range []int{usual, 10 * usual} {
			box := start(b, newCLI(b, fmt.Sprintf("listen: 127.0.0.1:0\nnodeGroups: [{name: small, max: %d}]", nodes+1)))
			box.Run(b, "scale", "small", strconv.Itoa(nodes), "--wait")
			for range *repetitions {
				box.outdate(b)
				started := time.Now()
				must.Succeed(b, contains(box.Run(b, strings.Fields(command)...), " nodes"))
				measured.add(name(nodes), time.Since(started).Seconds())
			}
			must.Succeed(b, box.process.Interrupt())
		}
	}
	measured.report(b, pairs)
}

// outdate has every Node report an old kubelet, as the config of a sandbox cannot change.
func (b *box) outdate(t testing.TB) {
	for _, node := range b.nodes(t) {
		_, err := b.client.CoreV1().Nodes().PatchStatus(t.Context(), node.Name, []byte(`{"status": {"nodeInfo": {"kubeletVersion": "v1.31.0"}}}`))
		must.Succeed(t, nodes.IgnoreNotFound(err))
	}
}

// fill returns once the scheduler has dealt with every pod.
func (b *box) fill(t testing.TB, count int) {
	pods, nodes := b.client.CoreV1().Pods("default"), b.nodes(t)
	var creators errgroup.Group
	creators.SetLimit(16)
	for i := range count {
		pod := &corev1.Pod{Name: fmt.Sprint("app-", i), Labels: map[string]string{"app": fmt.Sprint("app", i%997)}, Annotations: map[string]string{marks.SafeToEvict: "true"}}
		cpu := "3"
		if i%10 != 9 {
			cpu, pod.Spec.NodeName = "100m", nodes[i/10].Name
		}
		pod.Spec.Containers = []corev1.Container{{Name: "app", Image: "app", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse(cpu)}}}}
		creators.Go(func() error {
			_, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
			return err
		})
	}
	must.Succeed(t, creators.Wait())
	sandboxtest.Eventually(t, func() error {
		pending, err := pods.List(t.Context(), metav1.ListOptions{FieldSelector: "status.phase=Pending"})
		must.Succeed(t, err)
		for _, pod := range pending.Items {
			if len(pod.Status.Conditions) == 0 {
				return fmt.Errorf("%s is new", pod.Name)
			}
		}
		return nil
	})
}
