//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

const realNodeScenario = `
steps:
- create 1 sleeper pod
- scale ` + upGroup + ` to 1
- assert 1 sleeper pod is Running within 3m
- assert 1 ` + upGroup + ` node is Ready
podClasses:
- name: sleeper
  spec:
    terminationGracePeriodSeconds: 1
    containers: [{name: app, image: "` + testbed.Busybox + `", command: [sleep, "3600"]}]
`

// scenariosCleanUp runs one scenario on fake nodes, among real DaemonSets, and one on a real node.
func (c *upCluster) scenariosCleanUp(t *testing.T) {
	c.scale(t, 0)
	nodesBefore := c.mustKubectl(t, "get", "nodes", "-o", "name")
	example := filepath.Join(sandboxtest.Root(t), "examples", "scenarios", "scheduling")
	c.cli.Run(t, "scenario", "run", filepath.Join(example, "scenario.yaml"), "--namespace", "on-fake-nodes",
		"--nodes", filepath.Join(example, "nodes.yaml"), "--pods", filepath.Join(example, "pods.yaml"))

	file := filepath.Join(t.TempDir(), "scenario.yaml")
	must.Succeed(t, os.WriteFile(file, []byte(realNodeScenario), 0o600))
	c.cli.Run(t, "scenario", "run", file, "--namespace", "on-a-real-node")

	c.cli.Settle(t)
	if nodes := c.mustKubectl(t, "get", "nodes", "-o", "name"); nodes != nodesBefore {
		t.Errorf("the nodes were:\n%sand are:\n%s", nodesBefore, nodes)
	}
}
