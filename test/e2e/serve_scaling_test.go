//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/proto/externalgrpc"
	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

// twoGroups differ in shape and share a template.
func (c *servedCluster) twoGroups() string {
	return fmt.Sprintf(`- name: small
  disk: 5Gi
  labels: {tier: "true", node-role.kubernetes.io/worker: ""}
  mounts: {%q: %q}
  cloudInit: %[3]s
- name: batch
  cpus: 1
  memory: 1Gi
  disk: 6Gi
  labels: {tier: "1.30"}
  taints: ["dedicated=batch:NoSchedule"]
  cloudInit: %[3]s
`, c.mounted, awkwardMountPoint, awkwardCloudInit())
}

// runAutoscaler lets the real autoscaler decide until the test ends, if there is one.
func (c *servedCluster) runAutoscaler(t *testing.T) bool {
	program := os.Getenv(sandbox.AutoscalerVariable)
	if program == "" {
		t.Logf("$%s is not set, so the test sends the autoscaler's calls itself", sandbox.AutoscalerVariable)
		return false
	}
	t.Logf("%s decides", program)
	testbed.Start(t, exec.Command(program, autoscaler.Args(config.Default(), server.CloudConfigPath(c.cli.StateDir), config.Flags{
		"kubeconfig": {c.Kubeconfig}, "address": {"127.0.0.1:0"}, "leader-elect": {"false"},
		"scale-down-unneeded-time": {"5s"}, "scale-down-delay-after-add": {"5s"},
	})...))
	return true
}

func (c *servedCluster) increase(t *testing.T, group string) {
	t.Helper()
	_, err := c.cloudProvider(t).NodeGroupIncreaseSize(t.Context(), &externalgrpc.NodeGroupIncreaseSizeRequest{Id: group, Delta: 1})
	must.Succeed(t, err)
}

func (c *servedCluster) deleteInstance(t *testing.T, group, providerID string) {
	t.Helper()
	_, err := c.cloudProvider(t).NodeGroupDeleteNodes(t.Context(), &externalgrpc.NodeGroupDeleteNodesRequest{
		Id: group, Nodes: []*externalgrpc.ExternalGrpcNode{{ProviderID: providerID}},
	})
	must.Succeed(t, err)
}

func (c *servedCluster) scaleUpFromZero(t *testing.T) {
	c.serve(t, c.twoGroups())
	c.estimates = map[string]*corev1.Node{"small": c.template(t, "small"), "batch": c.template(t, "batch")}
	batch := testbed.WebPod("batch", map[string]string{"tier": "1.30"})
	batch.Spec.Tolerations = []corev1.Toleration{{Key: "dedicated", Value: "batch"}}
	c.CreatePod(t, batch)
	c.CreatePod(t, testbed.WebPod("small", nil))

	if !c.runAutoscaler(t) {
		c.increase(t, "small")
		c.increase(t, "batch")
	}
	for _, group := range []string{"small", "batch"} {
		pod := c.RunningPod(t, group)
		if node := c.onlyNode(t, group); pod.Spec.NodeName != node.Name {
			t.Errorf("pod %s runs on %s, want %s", group, pod.Spec.NodeName, node.Name)
		}
		t.Logf("pod %s ran %v after it was made", group, pod.Status.ContainerStatuses[0].State.Running.StartedAt.Sub(pod.CreationTimestamp.Time))
	}
	c.agree(t)
}

func (c *servedCluster) scaleDownToZero(t *testing.T) {
	if c.runAutoscaler(t) {
		c.DeletePods(t)
	} else { // the pods stay, for the provider to drain
		for _, group := range []string{"small", "batch"} {
			c.deleteInstance(t, group, c.onlyNode(t, group).Spec.ProviderID)
		}
	}
	sandboxtest.Eventually(t, func() error {
		if left := c.Nodes(t, marks.GroupLabel); len(left) > 0 {
			return fmt.Errorf("%s is still there", left[0].Name)
		}
		return nil
	})
	c.agree(t)
	for _, machine := range c.cli.Status(t).GetMachines() {
		if machine.GetRole() != string(lifecycle.RoleTemplate) {
			t.Errorf("%s is left", machine.GetName())
		}
	}
}

// plainGroup keeps the template of twoGroups in use.
func plainGroup(name, more string) string {
	return fmt.Sprintf("- {name: %s, disk: 5Gi, cloudInit: %s, %s}\n", name, awkwardCloudInit(), more)
}

func (c *servedCluster) launchFails(t *testing.T) {
	c.serve(t, plainGroup("small", "")+"- {name: broken, disk: 5Gi, cloudInit: {runcmd: [no-such-program]}}\n")
	c.increase(t, "broken")

	client := c.cloudProvider(t)
	var failed *externalgrpc.Instance
	sandboxtest.Eventually(t, func() error {
		answer, err := client.NodeGroupNodes(t.Context(), &externalgrpc.NodeGroupNodesRequest{Id: "broken"})
		must.Succeed(t, err)
		if failed = answer.GetInstances()[0]; failed.GetStatus().GetErrorInfo() == nil {
			return fmt.Errorf("no failure in %v", failed)
		}
		return nil
	})
	message := failed.GetStatus().GetErrorInfo().GetErrorMessage()
	t.Log(message)
	if failed.GetStatus().GetInstanceState() != externalgrpc.InstanceStatus_instanceCreating || !strings.Contains(message, "no-such-program: not found") {
		t.Errorf("got %v, want a creating instance with the cause", failed)
	}
	logs, _ := filepath.Glob(filepath.Join(c.cli.StateDir, "guest-logs", "*"))
	if len(logs) == 0 || !strings.Contains(message, filepath.Dir(logs[0])) {
		t.Errorf("the message names none of %v", logs)
	}
	sandboxtest.Eventually(t, func() error {
		for vm := range host.VMs(t) {
			if strings.Contains(vm, "broken") {
				return fmt.Errorf("%s is left", vm)
			}
		}
		return nil
	})
	c.deleteInstance(t, "broken", failed.GetId())
}

func (c *servedCluster) standbyCommandCounts(t *testing.T) {
	c.serve(t, plainGroup("warm", "standby: {running: 1}")+plainGroup("napping", "standby: {suspended: 1}")+plainGroup("cold", "standby: {stopped: 1}"))
	// Scripts go over SSH. Only a VM that has booted may have to be asked for its address.
	for group, allowed := range map[string][]string{"warm": {""}, "napping": {"start"}, "cold": {"start", "start transfer exec"}} {
		c.cli.Settle(t)
		before := len(host.Commands())
		c.cli.Run(t, "scale", group, "1", "--wait")

		var verbs []string
		for _, command := range naming(c.onlyNode(t, group).Name, host.Commands()[before:]) {
			verbs = append(verbs, command.Args[0])
		}
		if got := strings.Join(verbs, " "); !slices.Contains(allowed, got) {
			t.Errorf("a node of %s took %q, want one of %q", group, got, allowed)
		}
		// A kubelet that starts without its certificate can hold its first pods up for 15 s.
		if log := host.Shell(t, c.onlyNode(t, group).Name, "journalctl --no-pager --unit kubelet"); !strings.Contains(log, "Successfully registered node") || strings.Contains(log, "system:anonymous") {
			t.Errorf("want the kubelet of %s to register, and never to call anonymously:\n%s", group, log)
		}
	}
	// The stopped one skipped cloud-init for the boot that was waited for, and for that boot only.
	host.Shell(t, c.onlyNode(t, "cold").Name, "[[ ! -e /run/cloud-init/status.json && ! -e /etc/cloud/cloud-init.disabled ]]")
	c.cli.Run(t, "scale", "warm", "0")
	c.cli.Run(t, "scale", "napping", "0")
	c.cli.Run(t, "scale", "cold", "0")
	c.agree(t)
}
