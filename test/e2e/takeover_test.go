//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/kubectl/pkg/util/podutils"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

const (
	// lateGroup has a launch in flight at the takeover.
	lateGroup = "late"
)

// takeover is a cluster that the release has made. Its cli is the release's until this build's first run.
type takeover struct {
	upCluster
	current *testbed.CLI
	stopped string
	// launching is frozen in its first boot.
	launching string
	survivors survivors
}

// survivors is what a takeover must leave as it is, by name.
type survivors struct {
	// VMs holds each one's role, state and boot.
	VMs   map[string]string
	Nodes map[string]types.UID
	// Pods holds each one's UID and containers.
	Pods map[string]string
}

func TestTakeover(t *testing.T) {
	released := testbed.BuildRelease(t)
	host.Use(t)
	c := &takeover{current: host.NewCLI(t, "")}
	c.cli, c.autoscaled = c.current.WithProgram(released), os.Getenv(sandbox.AutoscalerVariable) != ""
	c.cli.Configure(t, fmt.Sprintf(`budget: {memory: 32Gi, disk: 1Ti}
preloadImages: [%s]
nodeGroups:
- {name: %s, max: 6, standby: {running: 1, stopped: 1}, mounts: {%[3]q: /shared}}
- {name: %[4]s, mounts: {%[3]q: /shared}}
autoscaler: {deploy: %[5]t, flags: {scale-down-unneeded-time: 24h, scale-down-unready-time: 24h}}
%[6]s`, testbed.Busybox, upGroup, awkwardDir(t), lateGroup, c.autoscaled, host.ReleaseSettings()))
	c.before = c.giveUserBelongings(t)
	t.Cleanup(func() { c.endProvider(t) })

	runInOrder(t, []check{
		{"the release makes a cluster", c.makeCluster},
		{"this build is killed as it opens the store", c.killAroundTheStore},
		{"up takes over, and everything survives", c.takeOver},
		{"the launch ends, and the stopped node starts", c.finishWhatWasBegun},
		{"new nodes have the image and the mount", c.scaleUpAndDown},
		{"down leaves nothing", c.downLeavesNothing},
	})
}

func (c *takeover) makeCluster(t *testing.T) {
	must.Succeed(t, host.OpenPort(testbed.ReleasePort))
	defer func() { must.Succeed(t, host.ClosePort(testbed.ReleasePort)) }()
	c.bringUp(t, "up", "-d")
	c.loadImage(t, earlyImage)
	c.scale(t, 3)
	c.stopped = c.cli.Settle(t).GetInstances()[0].GetName()
	c.cli.Run(t, "node", "stop", c.stopped)
	c.fillNodes(t, upPods()...)
	c.awaitSystemPods(t)
	c.survivors = c.survey(t)

	known := host.VMs(t)
	c.cli.Run(t, "scale", lateGroup, "1")
	sandboxtest.Eventually(t, func() error {
		for vm := range host.VMs(t) {
			if known[vm] == "" && host.Freeze(vm) == nil {
				c.launching = vm
				return nil
			}
		}
		return errors.New("no new VM has power")
	})
}

// fillNodes runs pods that need the loaded image and the mount, and a node each.
func (c *takeover) fillNodes(t *testing.T, pods ...string) {
	for _, name := range pods {
		pod := earlyImagePod(name)
		pod.Spec.Volumes[0].HostPath = &corev1.HostPathVolumeSource{Path: "/shared"}
		c.CreatePod(t, pod)
	}
	c.wantMounts(t, pods...)
}

func (c *takeover) wantMounts(t *testing.T, pods ...string) {
	for _, name := range pods {
		c.RunningPod(t, name)
		must.Succeed(t, wantText(c.mustKubectl(t, "exec", name, "--", "cat", "/data/file"), "shared"))
	}
}

// lastingPods leaves out the autoscaler's, which gets a new address to call, and those of the stopped node.
func (c *takeover) lastingPods(t *testing.T) []corev1.Pod {
	pods, err := c.Client.CoreV1().Pods(metav1.NamespaceAll).List(t.Context(), metav1.ListOptions{})
	must.Succeed(t, err)
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return strings.HasPrefix(pod.Name, "cluster-autoscaler") || pod.Spec.NodeName == c.stopped
	})
}

// awaitSystemPods waits for more than Running, as a pod that is still starting may yet restart by itself.
func (c *takeover) awaitSystemPods(t *testing.T) {
	sandboxtest.Eventually(t, func() error {
		for _, pod := range c.lastingPods(t) {
			if !podutils.IsPodReady(&pod) {
				return fmt.Errorf("%s is %s, and not Ready", pod.Name, pod.Status.Phase)
			}
		}
		return nil
	})
}

func (c *takeover) survey(t *testing.T) survivors {
	found := survivors{VMs: map[string]string{}, Nodes: c.nodeUIDs(t), Pods: map[string]string{}}
	states := host.VMs(t)
	for _, machine := range c.cli.Status(t).GetMachines() {
		if vm := machine.GetName(); machine.GetRole() != "template" {
			// The start of init tells boots apart. A stopped VM has none.
			boot, _ := host.TryShell(t.Context(), vm, "systemctl show --value --property UserspaceTimestampMonotonic")
			found.VMs[vm] = fmt.Sprintln(machine.GetRole(), states[vm], boot)
		}
	}
	for _, pod := range c.lastingPods(t) {
		found.Pods[pod.Name] = string(pod.UID)
		for _, container := range pod.Status.ContainerStatuses {
			found.Pods[pod.Name] += fmt.Sprintf(", %s after %d restarts", container.ContainerID, container.RestartCount)
		}
	}
	return found
}

// wantSurvivors minds nothing that has been added.
func (c *takeover) wantSurvivors(t *testing.T) {
	t.Helper()
	want, got := c.survivors, c.survey(t)
	dropNew(got.VMs, want.VMs)
	dropNew(got.Nodes, want.Nodes)
	dropNew(got.Pods, want.Pods)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-before +after the takeover:\n%s", diff)
	}
}

func dropNew[V any](now, before map[string]V) {
	maps.DeleteFunc(now, func(name string, _ V) bool {
		_, known := before[name]
		return !known
	})
}

func (c *takeover) killAroundTheStore(t *testing.T) {
	c.cli = c.current
	c.killUp(t, func(int) {})
	for _, delay := range []time.Duration{0, 2 * time.Millisecond, 20 * time.Millisecond, 200 * time.Millisecond} {
		c.killUp(t, func(pid int) {
			spinUntil(t, "the store is open", func() bool { return hasOpen(pid, "store.db") })
			time.Sleep(delay)
		})
	}
}

// killUp runs up, and kills it and its provider once moment has returned.
func (c *takeover) killUp(t *testing.T, moment func(pid int)) {
	up := c.cli.Start(t, "up", "-d")
	var pid int
	spinUntil(t, "up has started a provider", func() bool {
		pid = findProvider(c.cli)
		return pid != 0
	})
	moment(pid)
	must.Succeed(t, syscall.Kill(pid, syscall.SIGKILL))
	up.Kill()
	spinUntil(t, "the provider has ended", func() bool { return findProvider(c.cli) == 0 })
}

// spinUntil is for a moment that Eventually would miss.
func spinUntil(t *testing.T, what string, reached func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 200*time.Microsecond, time.Minute, true, func(context.Context) (bool, error) {
		return reached(), nil
	})
	if err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}

func hasOpen(pid int, name string) bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)) // The pattern is sound.
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		path, _ := os.Readlink(descriptor) // It may have been closed.
		return filepath.Base(path) == name
	})
}

func (c *takeover) takeOver(t *testing.T) {
	_ = host.Thaw(c.launching) // A killed run may have begun to replace it.
	c.bringUp(t, "up", "-d")
	must.Succeed(t, wantText(readFile(t, statedir.Record(c.cli.StateDir)), `"multipass-autoscaler/v2"`))
	c.awaitForward(t)
	nothingListensForGuests(t)
	c.wantSurvivors(t)
	c.wantMounts(t, upPods()...)
}

func (c *takeover) finishWhatWasBegun(t *testing.T) {
	c.cli.Run(t, "node", "start", c.stopped)
	delete(c.survivors.VMs, c.stopped)
	status := c.cli.Settle(t)
	if late := c.Nodes(t, marks.GroupLabel+"="+lateGroup); len(late) != 1 {
		t.Errorf("the group %s has %d Nodes", lateGroup, len(late))
	}
	if vms := host.VMs(t); len(vms) != len(c.before.VMs)+len(status.GetMachines()) {
		t.Errorf("the VMs are %v, and the provider knows %v", vms, status.GetMachines())
	}
	c.wantSurvivors(t)
}

// scaleUpAndDown uses both of the release's standby VMs, and one VM that this build makes.
func (c *takeover) scaleUpAndDown(t *testing.T) {
	c.scale(t, 6)
	nodes := c.nodeUIDs(t)
	for vm := range c.survivors.VMs {
		if nodes[vm] == "" {
			t.Errorf("%s is no node", vm)
		}
	}
	c.fillNodes(t, "third", "fourth", "fifth", "sixth", "seventh")
	c.DeletePods(t)
	c.scale(t, 1)
	if left := c.Nodes(t, marks.GroupLabel+"="+upGroup); len(left) != 1 {
		t.Errorf("%d Nodes are left", len(left))
	}
}

func (c *takeover) downLeavesNothing(t *testing.T) {
	c.cli.Run(t, "down")
	if diff := cmp.Diff(c.before, c.belongings(t)); diff != "" {
		t.Errorf("-before up +after down:\n%s", diff)
	}
	c.wantNoProvider(t)
}
