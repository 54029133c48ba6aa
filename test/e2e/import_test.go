//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

const sleepers = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      terminationGracePeriodSeconds: 0
      nodeSelector: {%[2]s}
      containers: [{name: app, image: "` + testbed.Busybox + `", command: [sleep, "3600"], resources: {requests: {memory: %[3]s}}}]
`

// TestAnImportedClusterScalesAsTheRealOneDid records real kubelets and the autoscaler in their cluster, and replays that in a sandbox.
func TestAnImportedClusterScalesAsTheRealOneDid(t *testing.T) {
	program := os.Getenv(sandbox.AutoscalerVariable)
	if program == "" {
		t.Skipf("$%s names no cluster-autoscaler", sandbox.AutoscalerVariable)
	}
	host.Use(t)
	c := &upCluster{cli: host.NewCLI(t, ""), autoscaled: true}
	c.cli.Configure(t, fmt.Sprintf(`budget: {memory: 32Gi, disk: 1Ti}
preloadImages: [%s]
nodeGroups: [{name: small, max: 3, labels: {tier: web}}, {name: large, max: 3, memory: 4Gi}]
autoscaler: {flags: {scale-down-unneeded-time: 20s, scale-down-delay-after-add: 20s, unremovable-node-recheck-timeout: 5s}}
%s`, testbed.Busybox, host.Settings(rig.Containerd2)))
	t.Cleanup(func() { c.cli.Command(context.Background(), "down", "--force").Run() }) //nolint:errcheck // The next test starts afresh.
	c.bringUp(t, "up", "--detach")
	apps := fmt.Sprintf(sleepers, "web", "tier: web", "700Mi") + fmt.Sprintf(sleepers, "big", "", "3Gi")
	must.Succeed(t, manifest.Apply(t.Context(), c.Config, []byte(apps)))
	c.awaitSizes(t, 1, 1)

	dir := filepath.Join(c.cli.Dir, "imported")
	recording := testbed.Start(t, c.cli.BareCommand(context.Background(), "import", "--kubeconfig", statedir.Kubeconfig(c.cli.StateDir), "--dir", dir, "--watch", "1h"))
	sandboxtest.Eventually(t, func() error { return wantText(recording.Log(), "Recording") })
	before := c.cli.Run(t, "logs")
	// Two web pods fit a node, and the max leaves the seventh waiting.
	for _, phase := range []struct{ web, big, small, large int }{{4, 1, 2, 1}, {7, 2, 3, 2}, {0, 1, 0, 1}} {
		c.mustKubectl(t, "scale", "deployment", "web", "--replicas", fmt.Sprint(phase.web))
		c.mustKubectl(t, "scale", "deployment", "big", "--replicas", fmt.Sprint(phase.big))
		c.awaitSizes(t, phase.small, phase.large)
	}
	want := decisionsIn(strings.TrimPrefix(c.cli.Run(t, "logs"), before))
	_ = recording.Interrupt() // The files show whether it has worked.
	t.Log(recording.Log())

	// The sandbox's autoscaler may be a loop later with the last removal.
	file, err := os.OpenFile(filepath.Join(dir, "scenario.yaml"), os.O_APPEND|os.O_WRONLY, 0)
	must.Succeed(t, err)
	_, err = file.WriteString("- assert 1 node within 2m for 30s\n")
	must.Succeed(t, errors.Join(err, file.Close()))
	replay := host.NewCLI(t, "")
	replay.Env = append(replay.Env, sandbox.AutoscalerVariable+"="+program, "PATH="+sandboxtest.Tools(t))
	t.Log(replay.Run(t, "scenario", "run", filepath.Join(dir, "scenario.yaml"), "--sandbox", "--artifacts", "out",
		"--set", "nodeGroups.small.bootTime=3s", "--set", "nodeGroups.large.bootTime=3s"))
	log, err := os.ReadFile(filepath.Join(replay.Dir, "out", "scenario", "provider.log"))
	must.Succeed(t, err)
	if got := decisionsIn(string(log)); len(want) != 2 || !maps.Equal(got, want) {
		t.Errorf("the sandbox's autoscaler decided %v, and the real cluster's %v", got, want)
	}
	t.Logf("The real cluster's autoscaler decided %v", want)
}

func (c *upCluster) awaitSizes(t *testing.T, small, large int) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		status := c.cli.Status(t)
		if groups := status.GetGroups(); int(groups[0].GetReady()) != small || int(groups[1].GetReady()) != large || !testbed.Settled(status) {
			return fmt.Errorf("want %d small and %d large nodes:\n%s", small, large, admin.Report(status, time.Now()))
		}
		return nil
	})
}

var decisionInLog = regexp.MustCompile(`\bdev[/-](small|large)[/-]\S+: (removal )?requested by the autoscaler`)

// decisionsIn gives each group a + for each node that was added, and a - for each that was removed, in order.
func decisionsIn(log string) map[string]string {
	decisions := map[string]string{}
	for _, match := range decisionInLog.FindAllStringSubmatch(log, -1) {
		decisions[match[1]] += map[bool]string{true: "+", false: "-"}[match[2] == ""]
	}
	return decisions
}
