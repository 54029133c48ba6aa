//go:build unix

package sandbox

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

func realAutoscaler(t testing.TB) string {
	program := os.Getenv(sandbox.AutoscalerVariable)
	if program == "" {
		t.Skipf("$%s names no cluster-autoscaler", sandbox.AutoscalerVariable)
	}
	return program
}

func startWithAutoscaler(t testing.TB, config string) *box {
	cli := newCLI(t, config)
	cli.Env = append(cli.Env, sandbox.AutoscalerVariable+"="+realAutoscaler(t))
	return start(t, cli)
}

func (b *box) targets(t *testing.T) map[string]int32 {
	sizes := map[string]int32{}
	for _, group := range b.Status(t).GetGroups() {
		sizes[group.GetName()] = group.GetTarget()
	}
	return sizes
}

func (b *box) addStopped(t *testing.T, group string, count int) {
	b.Run(t, "scale", group, fmt.Sprint(count), "--wait")
	for _, name := range b.namesIn(t, group) {
		b.Run(t, "node", "stop", name)
	}
}

func TestTheAutoscalerAddsTheNodesThatPodsNeed(t *testing.T) {
	t.Parallel()
	b := startWithAutoscaler(t, pools("work")+`- {name: east, labels: {pool: zonal, topology.kubernetes.io/zone: east}}
- {name: west, labels: {pool: zonal, topology.kubernetes.io/zone: west}}
autoscaler: {flags: {balance-similar-node-groups: true}}`)

	t.Run("zones are balanced", func(t *testing.T) {
		// A group with a node is compared by that node, and an empty one by its template.
		b.Run(t, "scale", "east", "1", "--wait")
		b.apply(t, deployment("zonal", "zonal", 6, "1500m", ""))
		b.awaitRunning(t, "zonal", 6)
		if got := b.targets(t); got["east"] != 3 || got["west"] != 3 {
			t.Errorf("the groups have %v", got)
		}
	})
	t.Run("a stopped node is not taken for one that is coming", func(t *testing.T) {
		b.addStopped(t, "work", 1)
		b.apply(t, deployment("work", "work", 1, "500m", ""))
		b.awaitRunning(t, "work", 1)
		if got := b.targets(t)["work"]; got != 2 {
			t.Errorf("the group has %d nodes", got)
		}
	})
}

// TestWhatTheAutoscalerBelievesIsTrue gives each case groups of its own, in one sandbox.
func TestWhatTheAutoscalerBelievesIsTrue(t *testing.T) {
	t.Parallel()
	flags := "scale-down-unneeded-time: 24h, scale-down-delay-after-add: 0s, unremovable-node-recheck-timeout: 1s"
	help := (&box{CLI: newCLI(t, "")}).shell(t, realAutoscaler(t)+" --help 2>&1 || true")
	shortStart := strings.Contains(help, "max-node-startup-time")
	if shortStart {
		flags += ", max-node-startup-time: 5s"
	}
	b := startWithAutoscaler(t, pools("parked", "after", "dry")+`- {name: eager, labels: {pool: eager}, autoscaling: {scaleDownUnneededTime: 0s}}
- {name: narrow, labels: {pool: sized}, cpus: 2}
- {name: wide, labels: {pool: sized}, cpus: 3}
kubeadm: {kubeletArgs: {reserved-cpus: "0"}}
autoscaler: {flags: {`+flags+"}}")

	t.Run("stopped nodes do not halt other groups", func(t *testing.T) {
		b.addStopped(t, "parked", 4)
		// Counted as being deleted, they never become the unready ones that an older release would make of them in 15 minutes.
		sandboxtest.Eventually(t, func() error {
			return contains(b.shell(t, "kubectl -n kube-system get configmap cluster-autoscaler-status -o jsonpath='{.data.status}'"), "beingDeleted: 4")
		})
		b.apply(t, deployment("after", "after", 1, "500m", ""))
		b.awaitRunning(t, "after", 1)
	})
	t.Run("a group's zero is honoured", func(t *testing.T) {
		b.apply(t, deployment("eager", "eager", 1, "500m", ""))
		b.awaitRunning(t, "eager", 1)
		b.shell(t, "kubectl delete deployment eager")
		sandboxtest.Eventually(t, func() error { return contains(fmt.Sprint(b.targets(t)), "eager:0") })
	})
	t.Run("a template lacks the reserved CPUs", func(t *testing.T) {
		b.apply(t, deployment("sized", "sized", 1, "1500m", ""))
		b.awaitRunning(t, "sized", 1)
		must.Succeed(t, contains(fmt.Sprint(b.targets(t)), "narrow:0"))
	})
	t.Run("status tells of a back-off", func(t *testing.T) {
		b.Run(t, "fault", "add", "dry", "capacity")
		b.apply(t, deployment("dry", "dry", 1, "500m", ""))
		sandboxtest.Eventually(t, func() error { return contains(b.Run(t, "status"), "has group dry in back-off") })
	})
	t.Run("status tells that it has stopped scaling", func(t *testing.T) {
		if !shortStart {
			t.Skip("this release takes 15 minutes to call a node unready")
		}
		for i := range 30 {
			b.apply(t, fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: broken-%d}}", i))
		}
		sandboxtest.Eventually(t, func() error { return contains(b.Run(t, "status"), "the autoscaler has stopped scaling") })
	})
}
