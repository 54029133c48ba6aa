//go:build unix

package sandbox

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/proto/externalgrpc"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
)

const generalPool = `
listen: 127.0.0.1:0
nodeGroups:
- {name: small, max: 3, cpus: 2, labels: {pool: general, node-role.kubernetes.io/worker: ""}}
`

// TestCommands tells one story, in which the test sends the autoscaler's calls itself.
func TestCommands(t *testing.T) {
	t.Parallel()
	b := start(t, newCLI(t, generalPool))
	for _, chapter := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"the grpcurl call that it prints scales up from zero", b.scaleUpWithGrpcurl},
		{"the node offers what its template promised", b.compareWithTemplate},
		{"a node stops and starts", b.stopAndStart},
		{"a Node deleted by hand comes back", b.deleteNodeByHand},
		{"a drain moves a pod", b.drain},
		{"a disruption budget holds until force", b.forceThroughBudget},
	} {
		if !t.Run(chapter.name, chapter.run) {
			return
		}
	}
}

func example(t *testing.T, name string) string {
	return filepath.Join(sandboxtest.Root(t), "examples", "scenarios", name)
}

// awaitWebPod waits for the one web pod to be in a phase, on a node.
func (b *box) awaitWebPod(t *testing.T, phase corev1.PodPhase, node string) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		got := b.shell(t, `kubectl get pods -o jsonpath='{range .items[*]}{.status.phase} on {.spec.nodeName};{end}'`)
		if want := fmt.Sprintf("%s on %s;", phase, node); got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

func (b *box) scaleUpWithGrpcurl(t *testing.T) {
	b.shell(t, fmt.Sprintf("kubectl create -f %q && kubectl scale deployment web --replicas 1", example(t, "manifests/web.yaml")))
	b.awaitWebPod(t, corev1.PodPending, "")

	_, call, _ := strings.Cut(b.process.Log(), "Or send the autoscaler's call:\n")
	call, _, _ = strings.Cut(call, "\n\n")
	connection, _, _ := strings.Cut(call, "clusterautoscaler.cloudprovider")
	described := b.shell(t, connection+"describe clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider")
	if rpcs := strings.Count(described, "rpc "); rpcs != 15 {
		t.Errorf("grpcurl describes %d RPCs:\n%s", rpcs, described)
	}
	b.shell(t, call)

	b.Settle(t)
	b.awaitWebPod(t, corev1.PodRunning, b.nodes(t)[0].Name)
}

func (b *box) compareWithTemplate(t *testing.T) {
	connection, err := server.DialAutoscaler(b.StateDir)
	must.Succeed(t, err)
	defer connection.Close()
	response, err := externalgrpc.NewCloudProviderClient(connection).NodeGroupTemplateNodeInfo(t.Context(), &externalgrpc.NodeGroupTemplateNodeInfoRequest{Id: "small"})
	must.Succeed(t, err)
	var template corev1.Node
	must.Succeed(t, template.Unmarshal(response.GetNodeBytes()))

	node := b.nodes(t)[0]
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage, corev1.ResourcePods} {
		if promised, offered := template.Status.Allocatable[name], node.Status.Allocatable[name]; promised.IsZero() || offered.Cmp(promised) < 0 {
			t.Errorf("%s: the template has %s, and the node %s", name, &promised, &offered)
		}
	}
	for key, promised := range template.Labels {
		if value, has := node.Labels[key]; key != corev1.LabelHostname && (!has || value != promised) {
			t.Errorf("the node lacks the label %s=%s", key, promised)
		}
	}
}

func (b *box) awaitNode(t *testing.T, ready, cordoned bool) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		all := b.nodes(t)
		if len(all) != 1 || marks.Ready(&all[0]) != ready || all[0].Spec.Unschedulable != cordoned {
			return fmt.Errorf("the nodes are %v", all)
		}
		return nil
	})
}

func (b *box) stopAndStart(t *testing.T) {
	name := b.nodes(t)[0].Name
	b.Run(t, "node", "stop", name)
	b.awaitNode(t, false, true)
	b.Run(t, "node", "start", name)
	b.awaitNode(t, true, false)
}

func (b *box) deleteNodeByHand(t *testing.T) {
	before := b.nodes(t)[0]
	b.shell(t, "kubectl delete node --wait=false "+before.Name)
	b.awaitNode(t, true, false)
	if after := b.nodes(t)[0]; after.UID == before.UID || after.Spec.ProviderID != before.Spec.ProviderID {
		t.Errorf("it was %v and is %v", before, after)
	}
}

func (b *box) drain(t *testing.T) {
	first := b.nodes(t)[0].Name
	b.Run(t, "scale", "small", "2", "--wait")
	b.Run(t, "node", "delete", first)
	b.awaitNode(t, true, false)
	b.awaitWebPod(t, corev1.PodRunning, b.nodes(t)[0].Name)
}

func (b *box) forceThroughBudget(t *testing.T) {
	name := b.nodes(t)[0].Name
	b.shell(t, fmt.Sprintf("kubectl create -f %q", example(t, "manifests/budget.yaml")))
	b.Run(t, "scale", "small", "0")
	sandboxtest.Eventually(t, func() error { return contains(b.Run(t, "status"), "default/web") })
	b.awaitNode(t, true, true)
	b.awaitWebPod(t, corev1.PodRunning, name)

	b.Run(t, "scale", "small", "0", "--force", "--wait")
	if left := b.nodes(t); len(left) > 0 {
		t.Errorf("the nodes are %v", left)
	}
	b.awaitWebPod(t, corev1.PodPending, "")
}
