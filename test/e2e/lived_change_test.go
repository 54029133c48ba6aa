//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

func (c *livedIn) changeGroup(t *testing.T) {
	c.group = "memory: 3Gi, labels: {generation: two}"
	c.apply(t, "up", "-d")
	if outdated := c.summary.Outdated; len(outdated) != 3 || !slices.Equal(outdated[0].Keys, []string{"labels", "memory"}) {
		t.Errorf("up names %v", outdated)
	}
	must.Succeed(t, wantText(c.cli.Run(t, "status"), " (labels, memory)"))
	if c.autoscaled {
		c.CreatePod(t, testbed.WebPod("choosy", map[string]string{"generation": "two"}))
		c.RunningPod(t, "choosy")
		c.mustKubectl(t, "delete", "pod", "choosy")
		c.waitForWorkers(t, 3)
	}
}

func (c *livedIn) rollOut(t *testing.T) {
	before := c.waitForWorkers(t, 3)
	up := c.cli.Start(t, "up")
	sandboxtest.Eventually(t, func() error { return wantText(up.Log(), "until Ctrl-C") })
	c.underLoad(t, func() {
		must.Succeed(t, wantText(c.cli.Run(t, "rollout"), c.dbNode+" stays as it is: it holds claim default/data-db-0"))
		// Any later, a node might be pulling an image, and would then go to the registry by itself.
		sandboxtest.Eventually(t, func() error { return wantText(c.cli.Run(t, "logs"), "requested to replace") })
		up.KillWithChild(t)
		c.bringUp(t, "start")
		// Nobody asks again.
		sandboxtest.Eventually(t, func() error {
			if status := c.cli.Run(t, "status"); strings.Contains(status, "a rollout is under way") || strings.Contains(status, "draining") {
				return fmt.Errorf("%s", status)
			}
			return nil
		})
	})
	for _, name := range c.waitForWorkers(t, 3) {
		if slices.Contains(before, name) != (name == c.dbNode) {
			t.Errorf("%s has not been replaced", name)
		}
	}
	c.waitForWeb(t)
}

func (c *livedIn) upgrade(t *testing.T) {
	for version, refusal := range map[string]string{"1.35": "would skip a release", "1.32": "cannot be downgraded", "1.33.0": "cannot be downgraded"} {
		c.version = fmt.Sprintf("%q", version)
		c.writeConfig(t)
		_, err := c.cli.Try(t, "upgrade")
		must.Succeed(t, wantText(fmt.Sprint(err), refusal))
	}
	c.version = host.Kubernetes
	c.writeConfig(t)
	_, err := c.cli.Try(t, "up", "-d")
	must.Succeed(t, wantText(fmt.Sprint(err), "run `multipass-autoscaler upgrade`"))

	c.bringUp(t, "upgrade")
	for _, node := range c.Nodes(t, "") {
		if got := node.Status.NodeInfo.KubeletVersion; got != "v"+host.Kubernetes || c.summary.Version != host.Kubernetes {
			t.Errorf("%s has %s in a cluster of %s", node.Name, got, c.summary.Version)
		}
	}
	snapshots, _ := filepath.Glob(filepath.Join(c.cli.StateDir, "backups", "etcd-"+host.Releases[0]+"-*.db"))
	if len(snapshots) != 1 {
		t.Fatalf("the snapshots are %v", snapshots)
	}
	saved, err := os.ReadFile(snapshots[0])
	if err != nil || !strings.Contains(string(saved), "/registry/statefulsets/default/db") {
		t.Errorf("the snapshot lacks the database: %v", err)
	}
	must.Succeed(t, wantText(c.mustKubectl(t, "-n", "kube-system", "get", "deployment", "coredns", "-o", "yaml"), "node-role.kubernetes.io/control-plane: \"\""))
	c.waitForWorkers(t, 3)
	c.wantRecord(t)
	c.waitForWeb(t)
}
