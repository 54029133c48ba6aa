//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

const (
	pushAddress = "127.0.0.1:5001"
	record      = "written once"
)

// livedIn is a cluster with a web app and a database, whose config changes under them.
type livedIn struct {
	*upCluster
	// version and group are in the config.
	version, group string
	noIngress      bool
	// dbNode has the database's volume.
	dbNode string
}

func TestLivedIn(t *testing.T) {
	if len(host.Releases) < 2 {
		t.Skip("the rig has no Kubernetes to upgrade from")
	}
	host.Use(t)
	host.LayerDownloads()
	c := &livedIn{upCluster: &upCluster{cli: host.NewCLI(t, ""), autoscaled: os.Getenv(sandbox.AutoscalerVariable) != ""}, version: host.Releases[0]}
	t.Cleanup(func() { c.endProvider(t) })

	runInOrder(t, []check{
		{"up", func(t *testing.T) { c.apply(t, "up", "-d") }},
		{"a StatefulSet gets its node and its volume", c.databaseFromZero},
		{"a node stays for its claim", c.claimKeepsItsNode},
		{"a web app is behind a LoadBalancer, an Ingress and a Gateway", c.webAppServes},
		{"no Service takes another machine's address", c.addressesAreYielded},
		{"a changed config names the old nodes", c.changeGroup},
		{"a rollout drops no request, and outlasts a kill", c.rollOut},
		{"a moved tag is seen", c.tagMoves},
		{"own images are pushed, loaded and removed", c.ownImages},
		{"upgrade", c.upgrade},
		{"stop and start", c.stopAndStart},
		{"the registry has sent each layer once", eachLayerCameOnce},
		{"nodes pull by themselves while the provider is away", c.pullWithoutTheCache},
		{"the user's own components win", c.ownComponentsWin},
		{"a node goes with its claim", c.claimIsDeleted},
		{"the cache outlasts down", c.cacheOutlastsDown},
	})
}

func (c *livedIn) writeConfig(t *testing.T) {
	t.Helper()
	settings := strings.NewReplacer(
		"kubernetesVersion: "+host.Kubernetes, "kubernetesVersion: "+c.version, "mirrors:\n", "mirrors:\n  github: "+rig.Mirror+"/github\n",
	).Replace(host.Settings(rig.Containerd2))
	c.cli.Configure(t, fmt.Sprintf(`budget: {memory: 32Gi, disk: 1Ti}
ingress: %t
registry: {push: %q}
nodeGroups: [{name: %s, max: 4, standby: {stopped: 1}, %s}]
autoscaler: {deploy: %t, flags: {scale-down-unneeded-time: 20s, scale-down-delay-after-add: 20s}}
%s`, !c.noIngress, pushAddress, upGroup, c.group, c.autoscaled, settings))
}

func (c *livedIn) apply(t *testing.T, command ...string) {
	t.Helper()
	c.writeConfig(t)
	c.bringUp(t, command...)
}

func (c *livedIn) deploy(t *testing.T, file string) {
	c.mustKubectl(t, "apply", "-f", filepath.Join(sandboxtest.Root(t), "test", "e2e", "testdata", "lived-in", file))
}

func (c *livedIn) databaseFromZero(t *testing.T) {
	c.deploy(t, "db.yaml")
	c.growTo(t, 1)
	c.dbNode = c.RunningPod(t, "db-0").Spec.NodeName
	c.mustKubectl(t, "exec", "db-0", "--", "sh", "-c", "echo "+record+" >/data/record")
	c.wantRecord(t)
}

func (c *livedIn) wantRecord(t *testing.T) {
	t.Helper()
	for _, port := range []string{"80", "22", "6443"} {
		sandboxtest.Eventually(t, func() error {
			return testbed.Fetch(t.Context(), c.Address(t, "default", "db")+":"+port+"/record", "", record)
		})
	}
}

func (c *livedIn) claimKeepsItsNode(t *testing.T) {
	c.mustKubectl(t, "scale", "statefulset", "db", "--replicas=0")
	c.mustKubectl(t, "wait", "--for=delete", "pod/db-0")
	must.Succeed(t, wantText(c.cli.Run(t, "why", "node/"+c.dbNode), "claim default/data-db-0"))
	must.Succeed(t, wantText(c.mustKubectl(t, "get", "node", c.dbNode, "-o", "yaml"), marks.ScaleDownDisabled+`: "true"`))
	_, err := c.cli.Try(t, "scale", upGroup, "0")
	must.Succeed(t, wantText(fmt.Sprint(err), "claim default/data-db-0"))
	if c.autoscaled {
		// A node that was emptied later goes, so the autoscaler has had its chance.
		c.scale(t, 2)
		c.waitForWorkers(t, 1)
	}
	c.mustKubectl(t, "scale", "statefulset", "db", "--replicas=1")
	c.wantRecord(t)
}

func (c *livedIn) waitForWorkers(t *testing.T, count int) (names []string) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		names = nil
		for _, node := range c.Nodes(t, marks.GroupLabel) {
			names = append(names, node.Name)
		}
		if len(names) != count || count > 0 && !slices.Contains(names, c.dbNode) {
			return fmt.Errorf("the workers are %v", names)
		}
		return nil
	})
	return names
}

func (c *livedIn) stopAndStart(t *testing.T) {
	c.cli.Run(t, "stop")
	must.Succeed(t, host.MoveSubnet())
	c.bringUp(t, "start")
	c.wantRecord(t)
	c.waitForWeb(t)
}

func (c *livedIn) ownComponentsWin(t *testing.T) {
	c.deploy(t, "own.yaml")
	c.noIngress = true
	c.apply(t, "up", "-d")
	if left := c.mustKubectl(t, "get", "ingressclass,gatewayclass,storageclass"); strings.Count(left, "(default)") != 1 || strings.Contains(left, "traefik") {
		t.Errorf("want no class for ingress, and the user's alone as the default for storage:\n%s", left)
	}
	sandboxtest.Eventually(t, func() error { return wantText(c.mustKubectl(t, "get", "service", "web"), "<pending>") })
	if held := host.Shell(t, c.summary.ControlPlane, "ip address show label lo:service"); held != "" {
		t.Errorf("the control plane still has %s", held)
	}
}

func (c *livedIn) claimIsDeleted(t *testing.T) {
	c.mustKubectl(t, "delete", "statefulset/db", "pvc/data-db-0", "deployment/web")
	sandboxtest.Eventually(t, func() error {
		if node, _ := c.kubectl(t, "get", "node", c.dbNode, "-o", "yaml"); strings.Contains(node, marks.ScaleDownDisabled) {
			return fmt.Errorf("%s is still kept", c.dbNode)
		}
		return nil
	})
	if !c.autoscaled {
		c.scale(t, 0)
	}
	c.waitForWorkers(t, 0)
}
