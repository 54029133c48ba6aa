//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/masterkube"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

// upGroup is the one node group of an upCluster.
const upGroup = "small"

// upCluster is a cluster that up made, with its provider in the background.
type upCluster struct {
	*testbed.Cluster
	cli *testbed.CLI
	// summary is from the last up or start.
	summary masterkube.Summary
	// autoscaled is true while the real autoscaler is deployed.
	autoscaled bool
	// before is what the user had, and down must leave.
	before belongings
}

func TestUp(t *testing.T) {
	host.Use(t)
	c := &upCluster{cli: host.NewCLI(t, ""), autoscaled: os.Getenv(sandbox.AutoscalerVariable) != ""}
	if !c.autoscaled {
		t.Logf("$%s is not set, so no autoscaler is deployed and the test scales by itself", sandbox.AutoscalerVariable)
	}
	c.configure(t, 2, "")
	c.before = c.giveUserBelongings(t)
	t.Cleanup(func() { c.endProvider(t) })

	runInOrder(t, []check{
		{"doctor tries a guest before there is a cluster", c.doctorFindsABadMirror},
		{"up carries on after it was killed", c.upAfterKill},
		{"nothing listens for guests", nothingListensForGuests},
		{"doctor finds nothing wrong", c.doctorIsContent},
		{"doctor hears that the provider has lost its route", c.doctorHearsOfALostRoute},
		{"the admin's key stays private", c.keyIsPrivate},
		{"the first pod of a node has DNS and Services", c.firstPodsHaveTheirNetwork},
		{"an image is loaded for nodes to come", c.loadImageEarly},
		{"load drives the HPA onto a second node", c.hpaScalesUp},
		{"pods have DNS and reach other nodes", c.podsTalk},
		{"kubectl top shows every node", c.topNodes},
		{"an image is loaded into running nodes", c.loadImageLate},
		{"stop and start survive new addresses", c.stopMoveStart},
		{"connections to guests heal", c.connectionsHeal},
		{"idle nodes go", c.scaleDown},
		{"a flag that ends the autoscaler does not end the provider", c.badFlagIsTakenBack},
		{"up applies a change or says why not", c.changeConfig},
		// From here on there is no autoscaler and no worker, and upGroup may have up to three.
		{"start keeps the config when its file has moved", c.startWithoutTheFile},
		{"scenarios clean up", c.scenariosCleanUp},
		{"host endpoints follow the nodes", c.endpointsFollowNodes},
		{"operations and flame graphs look inside a node", func(t *testing.T) { checkInspection(t, c.cli, c.Cluster, upGroup) }},
		{"down leaves what is the user's", c.downLeavesBelongings},
		{"up after down needs no network", c.upAgainOffline},
	})
}

func (c *upCluster) configure(t *testing.T, maxNodes int, more string) {
	t.Helper()
	c.cli.Configure(t, fmt.Sprintf(`budget: {memory: 16Gi, disk: 1Ti}
preloadImages: [%s]
nodeGroups: [{name: %s, max: %d}]
autoscaler: {deploy: %t, flags: {scale-down-unneeded-time: 20s, scale-down-delay-after-add: 20s}}
%s
%s`, testbed.Busybox, upGroup, maxNodes, c.autoscaled, more, host.Settings(rig.Containerd2)))
}

// bringUp runs up or start, and connects to wherever the cluster is then.
func (c *upCluster) bringUp(t *testing.T, args ...string) {
	t.Helper()
	cmd := c.cli.Command(t.Context(), append(args, "-o", "json")...)
	cmd.Stderr = t.Output()
	stdout, err := cmd.Output()
	must.Succeed(t, err)
	decodeJSON(t, string(stdout), &c.summary)
	c.Cluster = testbed.Connect(t, statedir.Kubeconfig(c.cli.StateDir))
}

// scale returns once upGroup has that many Ready nodes.
func (c *upCluster) scale(t *testing.T, size int) {
	t.Helper()
	c.cli.Run(t, "scale", upGroup, strconv.Itoa(size), "--wait")
}

// kubectl goes through the context that up added to the user's own kubeconfig.
func (c *upCluster) kubectl(t *testing.T, args ...string) (string, error) {
	kubectl := filepath.Join(sandboxtest.Tools(t), "kubectl")
	cmd := exec.CommandContext(t.Context(), kubectl, append([]string{"--context", c.summary.Context, "--request-timeout=30s"}, args...)...)
	cmd.Env = c.cli.Env
	return testbed.Output(cmd)
}

func (c *upCluster) mustKubectl(t *testing.T, args ...string) string {
	t.Helper()
	stdout, err := c.kubectl(t, args...)
	must.Succeed(t, err)
	return stdout
}

// endProvider keeps the provider of a failed test from the tests that follow.
func (c *upCluster) endProvider(t *testing.T) {
	if !t.Failed() {
		return
	}
	log, _ := testbed.Output(c.cli.Command(context.Background(), "logs"))
	t.Logf("the provider's log:\n%s", log)
	must.Succeed(t, server.Stop(context.Background(), c.cli.StateDir))
}

func decodeJSON(t *testing.T, text string, value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
}
