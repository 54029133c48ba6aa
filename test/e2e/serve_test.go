//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/proto/externalgrpc"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

// lookalike is somebody else's VM with a name like ours.
const lookalike = "dev-small-aaaa-bbbbb"

// kubeadmSettings continues the list of joinArgs with which the rig's settings end.
const kubeadmSettings = `  - --v=5
  kubeletArgs: {system-reserved: memory=100Mi, pods-per-core: 30}
  patches: {kubeletconfiguration+merge.yaml: "maxPods: 40"}
`

// servedCluster is a kubeadm cluster that we did not make, and serve running for it.
type servedCluster struct {
	*testbed.Cluster
	// owner is the test that the provider's process lives as long as.
	owner  *testing.T
	cli    *testbed.CLI
	tokens *tokenWatch
	// runs holds every serve process so far. The last one is running.
	runs []*testbed.Process
	// mounted is a host directory that the group small mounts.
	mounted string
	// estimates holds each group's template from before it had a node.
	estimates map[string]*corev1.Node
}

func TestServe(t *testing.T) {
	host.Use(t)
	c := &servedCluster{Cluster: host.ExistingCluster(t), owner: t, cli: host.NewCLI(t, ""), mounted: awkwardDir(t)}
	host.Multipass(t, "launch", "--name", lookalike, "--disk", "2G", "24.04")
	host.Multipass(t, "stop", "--force", lookalike)
	c.tokens = watchTokens(t, c.Cluster)
	setUp := len(host.Commands())

	runInOrder(t, []check{
		{"pending pods get nodes", c.scaleUpFromZero},
		{"why says what holds them", c.whyAnswers},
		{"nodes are as their groups say", c.nodesMatchGroups},
		{"templates promise no more than nodes have", c.templatesAreModest},
		{"clones have identities of their own", c.clonesDiffer},
		{"awkward text arrives intact", c.textIsIntact},
		{"a second provider cannot adopt the nodes", c.nodesHaveOneOwner},
		{"a node stops and starts", c.stopAndStart},
		{"no pod runs on a node that has booted without its mounts", c.kubeletWaitsForMounts},
		{"a Node deleted by hand comes back", c.nodeRegistersAgain},
		{"guests keep no token", c.guestsKeepNoToken},
		{"idle nodes go", c.scaleDownToZero},
		{"a failed launch says why and leaves no VM", c.launchFails},
		{"standby VMs take few commands", c.standbyCommandCounts},
		{"requests survive SIGKILL", c.surviveKills},
		{"the host keeps no token", c.hostKeepsNoToken},
		{"down removes only what is ours", c.downRemovesOnlyOurs},
		{"bystanders are untouched", func(t *testing.T) { bystandersAreUntouched(t, host.Commands()[setUp:]) }},
		{"downloads go through the proxy", installThroughProxy},
		{"containerd 1.x", c.installOnContainerd1},
	})
}

// whyAnswers also sees it own up to what it cannot know of an autoscaler outside the cluster.
func (c *servedCluster) whyAnswers(t *testing.T) {
	want := "[not-calling]"
	if os.Getenv(sandbox.AutoscalerVariable) != "" {
		want = "Not all of the autoscaler's flags can be seen"
	}
	answers := c.cli.Run(t, "why")
	t.Log(answers)
	must.Succeed(t, errors.Join(wantText(answers, "[no-controller, inferred]"), wantText(answers, want)))
}

// serve runs the provider with these node groups, in place of the one that runs.
func (c *servedCluster) serve(t *testing.T, groups string) {
	t.Helper()
	if len(c.runs) > 0 {
		must.Succeed(t, c.runs[len(c.runs)-1].Interrupt())
	}
	c.cli.Configure(t, fmt.Sprintf("kubeconfig: %s\nbudget: {memory: 32Gi, disk: 1Ti}\n%snodeGroups:\n%s%s",
		c.Kubeconfig, testbed.Preload, groups, host.Settings(rig.Containerd2)+kubeadmSettings))
	c.startProvider()
}

func (c *servedCluster) startProvider() {
	c.runs = append(c.runs, c.cli.Serve(c.owner, "-v", "2"))
}

// cloudProvider connects as the autoscaler does.
func (c *servedCluster) cloudProvider(t *testing.T) externalgrpc.CloudProviderClient {
	t.Helper()
	conn, err := server.DialAutoscaler(c.cli.StateDir)
	must.Succeed(t, err)
	t.Cleanup(func() { conn.Close() })
	return externalgrpc.NewCloudProviderClient(conn)
}

// onlyNode returns the one Node of a group.
func (c *servedCluster) onlyNode(t *testing.T, group string) *corev1.Node {
	t.Helper()
	nodes := c.Nodes(t, marks.GroupLabel+"="+group)
	if len(nodes) != 1 {
		t.Fatalf("group %s has %d Nodes, want 1", group, len(nodes))
	}
	return &nodes[0]
}

// agree waits until the VMs, the Nodes and the provider's records match, with no token left over.
func (c *servedCluster) agree(t *testing.T) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		status := c.cli.Settle(t)
		want := map[string][]string{"VMs": {testbed.ControlPlane, lookalike}, "Nodes": {testbed.ControlPlane}, "tokens": nil}
		for _, machine := range status.GetMachines() {
			want["VMs"] = append(want["VMs"], machine.GetName())
		}
		for _, instance := range status.GetInstances() {
			want["Nodes"] = append(want["Nodes"], instance.GetName())
		}
		got := map[string][]string{"tokens": c.tokens.live(t)}
		for vm := range host.VMs(t) {
			got["VMs"] = append(got["VMs"], vm)
		}
		for _, node := range c.Nodes(t, "") {
			got["Nodes"] = append(got["Nodes"], node.Name)
		}
		if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare)); diff != "" {
			return fmt.Errorf("-recorded +found:\n%s", diff)
		}
		return nil
	})
}

// naming returns the commands that act on a VM.
func naming(vm string, commands []rig.Command) []rig.Command {
	return slices.DeleteFunc(slices.Clone(commands), func(command rig.Command) bool {
		return !strings.Contains(strings.Join(command.Args, " "), vm)
	})
}

func bystandersAreUntouched(t *testing.T, commands []rig.Command) {
	vms := host.VMs(t)
	for vm, want := range map[string]multipass.State{testbed.ControlPlane: multipass.Running, lookalike: multipass.Stopped} {
		if touching := naming(vm, commands); len(touching) > 0 || vms[vm] != want {
			t.Errorf("%s is %q after %v", vm, vms[vm], touching)
		}
	}
}
