//go:build e2e

package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

// upAfterKill cuts the power of the program and of the guest in the middle of kubeadm init.
func (c *upCluster) upAfterKill(t *testing.T) {
	first := c.cli.Start(t, "up")
	var vm string
	sandboxtest.Eventually(t, func() error {
		if first.Exited() {
			t.Fatal("up has exited")
		}
		for vm = range host.VMs(t) {
			if _, err := host.TryShell(t.Context(), vm, "test -e /etc/kubernetes/manifests/etcd.yaml"); err == nil {
				return nil
			}
		}
		return errors.New("kubeadm init has not got that far")
	})
	must.Succeed(t, syscall.Kill(childOf(t, first), syscall.SIGKILL))
	first.Kill()
	must.Succeed(t, host.CutPower(vm))
	if strings.Contains(first.Log(), "✓ Starting Kubernetes") {
		t.Fatal("kubeadm init was over before the kill")
	}

	c.bringUp(t, "up", "-d")
	if c.summary.ControlPlane != vm || len(host.VMs(t)) != len(c.before.VMs)+2 {
		t.Errorf("want %s and a template, got %s among %v", vm, c.summary.ControlPlane, host.VMs(t))
	}
	if called := c.cli.Status(t).GetLastRefresh() != nil; called != c.autoscaled {
		t.Errorf("up has returned, and it is %v that an autoscaler has called", called)
	}
}

func childOf(t *testing.T, parent *testbed.Process) int {
	t.Helper()
	lists, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent.PID()))
	must.Succeed(t, err)
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have ended
		if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			return pid
		}
	}
	t.Fatal("there is no child")
	return 0
}

func (c *upCluster) keyIsPrivate(t *testing.T) {
	key := base64.StdEncoding.EncodeToString(c.Config.KeyData)[100:160]
	// The pattern is split, because sudo logs its arguments.
	holders := host.Shell(t, c.summary.ControlPlane, fmt.Sprintf(
		"{ grep -rlsF %s''%s /etc /home /root /tmp /var/log /var/tmp || true; } | xargs stat -c '%%a %%n'", key[:30], key[30:]))
	if want := "600 /etc/kubernetes/admin.conf\n"; holders != want {
		t.Errorf("in the guest, the key is in %q, want %q", holders, want)
	}
	if copies := host.Shell(t, c.summary.ControlPlane, "find /home /tmp /var/lib -name 'control-plane.out' -size +0"); copies != "" {
		t.Errorf("the script's output is still in %s", copies)
	}
	for _, path := range []string{c.Kubeconfig, c.userKubeconfig()} {
		info, err := os.Stat(path)
		must.Succeed(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
	}
	if strings.Contains(c.cli.Run(t, "logs"), key) {
		t.Error("the key is in the log")
	}
}

// stopMoveStart has one of the two workers stopped all along, so that it learns the address late.
func (c *upCluster) stopMoveStart(t *testing.T) {
	nodes, address := c.nodeUIDs(t), c.summary.Address
	for _, pod := range upPods() {
		c.mustKubectl(t, "exec", pod, "--", "touch", "/data/kept")
	}
	late := c.RunningPod(t, upPods()[0]).Spec.NodeName
	c.cli.Run(t, "node", "stop", late)

	c.cli.Run(t, "stop")
	for vm, state := range host.VMs(t) {
		if _, theirs := c.before.VMs[vm]; !theirs && state != multipass.Stopped {
			t.Errorf("%s is %s", vm, state)
		}
	}
	c.wantNoProvider(t)

	must.Succeed(t, host.MoveSubnet())
	c.bringUp(t, "start")
	if c.summary.Address == address || host.VMs(t)[late] != multipass.Stopped {
		t.Fatalf("the control plane is at %s, was at %s, and the VMs are %v", c.summary.Address, address, host.VMs(t))
	}
	bootID := strings.TrimSpace(host.Shell(t, c.summary.ControlPlane, "cat /proc/sys/kernel/random/boot_id"))
	if node := c.Nodes(t, "node-role.kubernetes.io/control-plane")[0]; !marks.Ready(&node) || node.Status.NodeInfo.BootID != bootID {
		t.Errorf("start has returned, and the control plane's Node has %+v", node.Status)
	}
	c.cli.Run(t, "node", "start", late)

	c.waitForTraffic(t)
	c.topNodes(t)
	for _, pod := range upPods() {
		c.mustKubectl(t, "exec", pod, "--", "test", "-e", "/data/kept")
	}
	if diff := cmp.Diff(nodes, c.nodeUIDs(t)); diff != "" {
		t.Errorf("the Nodes have changed:\n%s", diff)
	}
}

func (c *upCluster) nodeUIDs(t *testing.T) map[string]types.UID {
	uids := map[string]types.UID{}
	for _, node := range c.Nodes(t, "") {
		uids[node.Name] = node.UID
	}
	return uids
}

func (c *upCluster) wantNoProvider(t *testing.T) {
	t.Helper()
	if _, err := server.Dial(t.Context(), c.cli.StateDir); !errors.Is(err, server.ErrNotRunning) {
		t.Errorf("dialling the provider: %v", err)
	}
}

func (c *upCluster) badFlagIsTakenBack(t *testing.T) {
	if !c.autoscaled {
		t.Skip("no autoscaler is deployed")
	}
	file := filepath.Join(c.cli.Dir, config.DefaultFile)
	good, err := os.ReadFile(file)
	must.Succeed(t, err)
	c.cli.Configure(t, strings.Replace(string(good), "flags: {", "flags: {scheduler-config-file: /nowhere, ", 1))
	_, err = c.cli.Try(t, "up", "-d")
	must.Succeed(t, wantText(fmt.Sprint(err), "has its earlier flags and image back"))
	failed := time.Now()
	sandboxtest.Eventually(t, func() error {
		if status := c.cli.Status(t); !status.GetLastRefresh().AsTime().After(failed) || len(status.GetProblems()) == 0 {
			return fmt.Errorf("the last call was at %v, and the problems are %q", status.GetLastRefresh(), status.GetProblems())
		}
		return nil
	})
}

func (c *upCluster) startWithoutTheFile(t *testing.T) {
	file := filepath.Join(c.cli.Dir, config.DefaultFile)
	must.Succeed(t, os.Rename(file, file+".moved"))
	defer func() { must.Succeed(t, os.Rename(file+".moved", file)) }()
	c.bringUp(t, "start")
	if group := c.cli.Status(t).GetGroups()[0]; group.GetMax() != 3 {
		t.Errorf("the group is %v", group)
	}
}

func (c *upCluster) changeConfig(t *testing.T) {
	c.configure(t, 3, "cni: none")
	if _, err := c.cli.Try(t, "up", "-d"); err == nil || !strings.Contains(err.Error(), "cni is flannel, not none") {
		t.Errorf("changing the CNI: %v", err)
	}
	c.cli.Status(t) // the refusal has left the provider running

	c.autoscaled = false
	must.Succeed(t, os.WriteFile(filepath.Join(c.cli.Dir, "mine.yaml"), []byte("{apiVersion: v1, kind: Namespace, metadata: {name: mine}}"), 0o600))
	c.configure(t, 3, "manifests: [mine.yaml]")
	up := c.cli.Start(t, "up")
	sandboxtest.Eventually(t, func() error {
		if up.Exited() {
			t.Fatal("up has exited")
		}
		return wantText(up.Log(), "until Ctrl-C")
	})
	c.mustKubectl(t, "get", "namespace", "mine")
	if left := c.mustKubectl(t, "-n", "kube-system", "get", "deployment", "cluster-autoscaler", "--ignore-not-found"); left != "" {
		t.Errorf("the autoscaler is still there: %s", left)
	}
	if limit := c.cli.Status(t).GetGroups()[0].GetMax(); limit != 3 {
		t.Errorf("the group's max is %d", limit)
	}

	must.Succeed(t, up.Interrupt())
	must.Succeed(t, wantText(up.Log(), "the VMs still run"))
	c.wantNoProvider(t)
	c.bringUp(t, "start")
}

func wantText(text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("no %q in:\n%s", part, text)
	}
	return nil
}

func (c *upCluster) scaleDown(t *testing.T) {
	c.DeletePods(t)
	if !c.autoscaled {
		c.scale(t, 0)
	}
	sandboxtest.Eventually(t, func() error {
		if nodes, vms := c.Nodes(t, marks.GroupLabel), host.VMs(t); len(nodes) > 0 || len(vms) != len(c.before.VMs)+2 {
			return fmt.Errorf("%d workers are left, among %v", len(nodes), vms)
		}
		return nil
	})
}
