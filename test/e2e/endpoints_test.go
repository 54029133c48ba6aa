//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/tools/endpoints/calicotest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

// endpointsFollowNodes starts and ends with no autoscaler and no worker.
func (c *upCluster) endpointsFollowNodes(t *testing.T) {
	calicotest.V1.Install(t, c.Config)
	c.bringUp(t, "up", "-d")
	c.scale(t, 1)
	if unasked := c.mustKubectl(t, "get", "hostendpoints", "-o", "name"); unasked != "" {
		t.Errorf("with no endpoints in the config, there is %s", unasked)
	}

	c.configure(t, 3, "endpoints: {}")
	c.bringUp(t, "up", "-d")
	c.awaitEndpoints(t, "all", 1)

	// A cluster of release 0.1.0 that has ours keeps them, also over a time with no worker. Its record lacks the key.
	record, err := os.ReadFile(statedir.Record(c.cli.StateDir))
	must.Succeed(t, err)
	must.Succeed(t, statedir.WriteFile(statedir.Record(c.cli.StateDir), regexp.MustCompile(`"endpoints": *false,`).ReplaceAll(record, nil)))
	c.configure(t, 3, "")
	c.bringUp(t, "up", "-d")
	c.scale(t, 0)
	c.awaitEndpoints(t, "all", 0)
	c.bringUp(t, "up", "-d")
	c.scale(t, 1)
	c.awaitEndpoints(t, "all", 1)

	// The sidecar's rule has another name, so only the sidecar can make what is awaited from here on.
	manifests := c.deploySidecar(t, "[{name: lan, address: true}]")
	c.awaitEndpoints(t, "lan", 1)
	c.scale(t, 2)
	c.awaitEndpoints(t, "lan", 2)
	c.scale(t, 0)
	c.awaitEndpoints(t, "lan", 0)

	sandboxtest.Eventually(t, func() error { // a line follows its change
		log, err := c.kubectl(t, "-n", "kube-system", "logs", "deployment/cluster-autoscaler", "-c", "endpoints")
		if created, deleted := strings.Count(log, "created host endpoint"), strings.Count(log, "deleted host endpoint"); err == nil && (created != 2 || deleted != 3) {
			err = fmt.Errorf("the sidecar's log has %d creations and %d deletions, want 2 and 3:\n%s", created, deleted, log)
		}
		return err
	})
	probe := c.mustKubectl(t, "-n", "kube-system", "get", "deployment/cluster-autoscaler", "-o",
		"jsonpath={range .spec.template.spec.containers[1].livenessProbe.httpGet}http://{.host}:{.port}{.path}{end}")
	must.Succeed(t, wantText(host.Shell(t, c.summary.ControlPlane, "curl --silent --fail "+probe), "ok"))
	c.mustKubectl(t, "delete", "--filename", manifests)
}

// deploySidecar moves the loop into the autoscaler's pod, and returns the file that it applied.
// The autoscaler's own container runs only if the rig has its image.
func (c *upCluster) deploySidecar(t *testing.T, rules string) string {
	archive, manifests := filepath.Join(t.TempDir(), "image.tar"), filepath.Join(t.TempDir(), "manifests.yaml")
	_, err := testbed.Output(exec.CommandContext(t.Context(), "make", "-C", sandboxtest.Root(t), "image", "IMAGE_ARCHIVE="+archive))
	must.Succeed(t, err)

	c.configure(t, 3, fmt.Sprintf("advertiseAddress: %s\nendpoints: {sidecar: true, rules: %s}", host.Bridge(), rules))
	c.bringUp(t, "up", "-d")
	c.cli.Run(t, "image", "load", archive)
	must.Succeed(t, os.WriteFile(manifests, []byte(c.cli.Run(t, "manifests")), 0o600))
	c.mustKubectl(t, "apply", "--filename", manifests)
	return manifests
}

// awaitEndpoints waits until the only endpoints are one of the rule for each worker, with the worker's address.
func (c *upCluster) awaitEndpoints(t *testing.T, rule string, workers int) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		var want strings.Builder
		nodes := c.Nodes(t, marks.GroupLabel)
		for _, node := range nodes {
			fmt.Fprintf(&want, "%[1]s-%[2]s %[1]s %[3]s\n", node.Name, rule, node.Status.Addresses[0].Address)
		}
		got, err := c.kubectl(t, "get", "hostendpoints", "-o", `jsonpath={range .items[*]}{.metadata.name} {.spec.node} {.spec.expectedIPs[*]}{"\n"}{end}`)
		if diff := cmp.Diff(want.String(), got); err == nil && (diff != "" || len(nodes) != workers) {
			err = fmt.Errorf("with %d of %d workers (-want +got):\n%s", len(nodes), workers, diff)
		}
		return err
	})
}
