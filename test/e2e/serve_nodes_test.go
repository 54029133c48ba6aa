//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/proto/externalgrpc"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

const (
	awkwardText       = "it's \"$HOME\" `id` $(id) \\n é\n  second: line\n"
	awkwardMountPoint = `/mnt/it's "$HOME" too`
)

func awkwardCloudInit() string {
	return fmt.Sprintf(`{write_files: [%s, {path: /etc/text, content: %[2]q}, {path: /etc/number, content: "1.30", permissions: "640"}], `+
		`runcmd: [[sh, -c, 'printf "%%s|" "$@" >>/etc/words', sh, "007", "yes", %[2]q]]}`, testbed.PodNetwork, awkwardText)
}

func awkwardDir(t *testing.T) string {
	parent, err := host.VisibleDir()
	dir := filepath.Join(parent, `my "$src"`)
	must.Succeed(t, errors.Join(err, os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, "file"), []byte("shared"), 0o644)))
	return dir
}

func (c *servedCluster) textIsIntact(t *testing.T) {
	vm := c.onlyNode(t, "small").Name
	for script, want := range map[string]string{
		"cat /etc/text": awkwardText,
		"cat /etc/number; stat -c ' %a' /etc/number": "1.30 640\n",
		"cat /etc/words": "007|yes|" + awkwardText + "|", // once: the clone did not run it again
		"cat " + shellescape.Quote(awkwardMountPoint+"/file"): "shared",
	} {
		if got := host.Shell(t, vm, script); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func (c *servedCluster) nodesHaveOneOwner(t *testing.T) {
	second := host.NewCLI(t, "listen: 127.0.0.1:0\nkubeconfig: "+c.Kubeconfig+"\nnodeGroups: [{name: small}, {name: batch}]\nbudget: {disk: 1Ti}\n"+host.Settings(rig.Containerd2))
	second.Serve(t)
	sandboxtest.Eventually(t, func() error { // It plans its template only after it has listed the VMs.
		return wantText(second.Run(t, "status"), "template")
	})
	defer second.Run(t, "down")
	must.Succeed(t, wantText(second.Run(t, "node", "adopt"), "no node to adopt"))
}

// kubeletWaitsForMounts starts the VM as Multipass alone would, which leaves its mounts empty.
func (c *servedCluster) kubeletWaitsForMounts(t *testing.T) {
	vm := c.onlyNode(t, "small").Name
	c.cli.Run(t, "node", "stop", vm)
	host.Multipass(t, "start", vm)
	host.Shell(t, vm, "systemctl stop kubelet; umount -l "+shellescape.Quote(awkwardMountPoint)+" || true; ! systemctl start kubelet")
	if state := host.Shell(t, vm, "systemctl is-active kubelet || true"); state == "active\n" {
		t.Error("the kubelet runs")
	}
	c.serve(t, c.twoGroups())
	sandboxtest.Eventually(t, func() error { return wantText(c.cli.Run(t, "status"), "it lacks a mount") })
	c.stopAndStart(t)
}

func (c *servedCluster) nodesMatchGroups(t *testing.T) {
	small, batch := c.onlyNode(t, "small"), c.onlyNode(t, "batch")
	if _, worker := small.Labels["node-role.kubernetes.io/worker"]; !worker || small.Labels["tier"] != "true" ||
		slices.ContainsFunc(small.Spec.Taints, func(taint corev1.Taint) bool { return taint.Effect == corev1.TaintEffectNoSchedule }) {
		t.Errorf("small has labels %v and taints %v", small.Labels, small.Spec.Taints)
	}
	if !slices.Contains(batch.Spec.Taints, corev1.Taint{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule}) {
		t.Errorf("batch has taints %v", batch.Spec.Taints)
	}
	if has := batch.Status.Capacity; has.Cpu().Value() != 1 || has.Memory().Value() > 1<<30 || has.StorageEphemeral().Value() < 5<<30 {
		t.Errorf("the clone was not resized: %v", has)
	}
	if has := small.Status; has.Capacity.Pods().Value() != 40 || has.Capacity.Memory().Value()-has.Allocatable.Memory().Value() != 200<<20 {
		t.Errorf("kubeadm's patches or kubeletArgs are not in force: %v of %v", has.Allocatable, has.Capacity)
	}
	host.Shell(t, small.Name, "grep -q '^I.*Running general checks' /home/*/.multipass-autoscaler/join.log") // --v=5
	for group, node := range map[string]*corev1.Node{"small": small, "batch": batch} {
		if !strings.HasPrefix(node.Spec.ProviderID, "multipass://dev/"+group+"/") || node.Annotations[marks.GroupAnnotation] != group ||
			node.Annotations[marks.IndexAnnotation] == "" || node.Annotations[marks.ProvisionedAnnotation] != "dev" {
			t.Errorf("%s has provider ID %q and annotations %v", node.Name, node.Spec.ProviderID, node.Annotations)
		}
		if got := node.Status.NodeInfo; got.KubeletVersion != "v"+host.Kubernetes || !strings.HasPrefix(got.ContainerRuntimeVersion, "containerd://2.") {
			t.Errorf("%s runs %s on %s", node.Name, got.KubeletVersion, got.ContainerRuntimeVersion)
		}
	}
}

func (c *servedCluster) template(t *testing.T, group string) *corev1.Node {
	t.Helper()
	answer, err := c.cloudProvider(t).NodeGroupTemplateNodeInfo(t.Context(), &externalgrpc.NodeGroupTemplateNodeInfoRequest{Id: group})
	must.Succeed(t, err)
	var node corev1.Node
	must.Succeed(t, node.Unmarshal(answer.GetNodeBytes()))
	return &node
}

// templatesAreModest checks both the estimate from before a group's first node and what it learnt.
func (c *servedCluster) templatesAreModest(t *testing.T) {
	for group, estimate := range c.estimates {
		status, learnt := c.onlyNode(t, group).Status, c.template(t, group).Status
		if diff := cmp.Diff([]any{status.Capacity, status.Allocatable}, []any{learnt.Capacity, learnt.Allocatable}); diff != "" {
			t.Errorf("%s: -node +template:\n%s", group, diff)
		}
		actual := status.Allocatable
		for _, template := range []*corev1.Node{estimate, c.template(t, group)} {
			promised := template.Status.Allocatable
			if promised.Cpu().IsZero() || promised.Memory().IsZero() {
				t.Errorf("%s promises %v", group, promised)
			}
			for _, resource := range slices.Sorted(maps.Keys(promised)) {
				if want, got := promised[resource], actual[resource]; want.Cmp(got) > 0 {
					t.Errorf("%s promises %s of %s, and its node has %s", group, &want, resource, &got)
				}
			}
		}
	}
}

func (c *servedCluster) clonesDiffer(t *testing.T) {
	small, batch := c.onlyNode(t, "small"), c.onlyNode(t, "batch")
	if id := small.Status.NodeInfo.MachineID; id == "" || id == batch.Status.NodeInfo.MachineID {
		t.Errorf("both have the machine ID %q", id)
	}
	if name := host.Shell(t, small.Name, "hostname"); name != small.Name+"\n" {
		t.Errorf("%s calls itself %q", small.Name, name)
	}
}

// podAnswers waits until the control plane reaches a pod at an address of its Node's range.
func (c *servedCluster) podAnswers(t *testing.T, name string) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		pod := c.RunningPod(t, name)
		node, err := c.Client.CoreV1().Nodes().Get(t.Context(), pod.Spec.NodeName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		subnet, _ := netip.ParsePrefix(node.Spec.PodCIDR)
		if address, _ := netip.ParseAddr(pod.Status.PodIP); !subnet.Contains(address) {
			return fmt.Errorf("%q is outside %q", pod.Status.PodIP, node.Spec.PodCIDR)
		}
		_, err = host.TryShell(t.Context(), testbed.ControlPlane, "curl -fsS -m 2 http://"+net.JoinHostPort(pod.Status.PodIP, "8080")+"/hostname")
		return err
	})
}

func (c *servedCluster) stopAndStart(t *testing.T) {
	vm := c.onlyNode(t, "small").Name
	c.cli.Run(t, "node", "stop", vm)
	if state := host.VMs(t)[vm]; state != multipass.Stopped || !c.onlyNode(t, "small").Spec.Unschedulable {
		t.Fatalf("want %s stopped and cordoned; it is %s", vm, state)
	}
	c.cli.Run(t, "node", "start", vm)
	sandboxtest.Eventually(t, func() error {
		if node := c.onlyNode(t, "small"); node.Spec.Unschedulable || !marks.Ready(node) {
			return errors.New("the node is not back in service")
		}
		return nil
	})
	c.podAnswers(t, "small")
}

func (c *servedCluster) nodeRegistersAgain(t *testing.T) {
	old := c.onlyNode(t, "small")
	must.Succeed(t, c.Client.CoreV1().Nodes().Delete(t.Context(), old.Name, metav1.DeleteOptions{}))
	sandboxtest.Eventually(t, func() error {
		nodes := c.Nodes(t, "node-role.kubernetes.io/worker")
		if len(nodes) != 1 || !marks.Ready(&nodes[0]) || nodes[0].Spec.ProviderID != old.Spec.ProviderID {
			return fmt.Errorf("%s is not back with its role and provider ID", old.Name)
		}
		return nil
	})
	c.podAnswers(t, "small")
}
