//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

// quirkyHost has a group with a mount, and a provider that each check may need to start again.
type quirkyHost struct {
	cli      *testbed.CLI
	owner    *testing.T
	provider *testbed.Process
	cluster  *testbed.Cluster
	shared   string
}

// TestQuirks meets the habits of real Multipass that are easy to miss.
func TestQuirks(t *testing.T) {
	host.Use(t)
	q := &quirkyHost{cli: host.NewCLI(t, ""), owner: t, cluster: host.ExistingCluster(t), shared: awkwardDir(t)}
	runInOrder(t, []check{
		{"the host has a time zone that guests lack", q.timeZoneIsUnknown},
		{"mounts need no snap store in clones", q.clonesMountOffline},
		{"no client keeps a core busy", noClientHasSpun},
		{"a hung daemon gets its advice", q.hungDaemonIsExplained},
		{"the template outlasts a restart of a Hyper-V host", q.templateStaysOff},
		{"VMs are followed to another driver", q.driverMigrates},
		{"a failed mount fails the request, and the standby VM outlasts it", q.standbyOutlastsFailedMount},
		{"down leaves the daemon working while a VM gets its mounts", q.downWhileMounting},
	})
}

// serve runs the provider in place of the one that runs, with more keys for the group.
func (q *quirkyHost) serve(t *testing.T, more string) {
	t.Helper()
	if q.provider != nil && !q.provider.Exited() {
		must.Succeed(t, q.provider.Interrupt())
	}
	q.cli.Configure(t, fmt.Sprintf(`kubeconfig: %s
budget: {memory: 32Gi, disk: 1Ti}
multipass: {timeouts: {command: 20s}}
nodeGroups: [{name: small, max: 2, mounts: {%q: /shared}, cloudInit: {write_files: [%s]}, %s}]
%s`, q.cluster.Kubeconfig, q.shared, testbed.PodNetwork, more, testbed.Preload+host.Settings(rig.Containerd2)))
	q.provider = q.cli.Serve(q.owner)
}

// newNode returns a new node, in place of any other.
func (q *quirkyHost) newNode(t *testing.T) *adminpb.Instance {
	t.Helper()
	q.cli.Run(t, "scale", "small", "0", "--wait")
	q.cli.Run(t, "scale", "small", "1", "--wait")
	return q.cli.Settle(t).GetInstances()[0]
}

func (q *quirkyHost) machine(t *testing.T, role string) string {
	t.Helper()
	machines := q.cli.Settle(t).GetMachines()
	i := slices.IndexFunc(machines, func(m *adminpb.Machine) bool { return m.GetRole() == role })
	if i < 0 {
		t.Fatalf("there is no %s among %v", role, machines)
	}
	return machines[i].GetName()
}

func (q *quirkyHost) timeZoneIsUnknown(t *testing.T) {
	q.cli.Env = append(q.cli.Env, "TZ=Asia/Calcutta")
	q.serve(t, "")
	q.newNode(t)
}

func (q *quirkyHost) clonesMountOffline(t *testing.T) {
	defer host.CloseSnapStore()()
	host.Shell(t, q.newNode(t).GetName(), "test -e /shared/file")
}

func noClientHasSpun(t *testing.T) {
	for _, command := range host.Commands() {
		if command.Spun {
			t.Errorf("this one has: %v", command.Args)
		}
	}
}

func (q *quirkyHost) hungDaemonIsExplained(t *testing.T) {
	defer host.HangDaemon()()
	sandboxtest.Eventually(t, func() error { return wantText(q.cli.Run(t, "status"), "restart the Multipass service") })
}

func (q *quirkyHost) templateStaysOff(t *testing.T) {
	q.cli.Run(t, "down")
	must.Succeed(t, host.SetDriver(rig.HyperV))
	q.serve(t, "standby: {stopped: 1}")
	template, standby := q.machine(t, "template"), q.machine(t, "standby")
	must.Succeed(t, host.RestartHost())
	if vms := host.VMs(t); vms[template] != multipass.Stopped || vms[standby] != multipass.Stopped {
		t.Errorf("after the restart, the VMs are %v", vms)
	}
	sandboxtest.Eventually(t, func() error {
		return q.cluster.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error()
	})
}

func (q *quirkyHost) driverMigrates(t *testing.T) {
	standby := q.machine(t, "standby")
	must.Succeed(t, host.SetDriver(rig.HCS))
	q.serve(t, "standby: {stopped: 1}")
	if node := q.newNode(t); node.GetName() != standby || len(node.GetErrors()) > 0 {
		t.Errorf("want %s with no errors, got %v", standby, node)
	}
	host.Shell(t, standby, "test -e /shared/file")
}

func (q *quirkyHost) standbyOutlastsFailedMount(t *testing.T) {
	q.cli.Run(t, "down")
	defer host.CloseSnapStore()()
	q.serve(t, "standby: {stopped: 1}")
	standby := q.machine(t, "standby")
	_, err := q.cli.Try(t, "scale", "small", "1", "--wait")
	must.Succeed(t, wantText(fmt.Sprint(err), "multipass-sshfs"))
	q.cli.Run(t, "scale", "small", "0", "--wait")
	if after, nodes := q.machine(t, "standby"), q.cluster.Nodes(t, ""); after != standby || len(nodes) != 1 {
		t.Errorf("want %s back on standby and no worker; got %s and %d Nodes", standby, after, len(nodes))
	}
}

func (q *quirkyHost) downWhileMounting(t *testing.T) {
	q.serve(t, "")
	q.cli.Settle(t)
	before := len(host.Commands())
	q.cli.Run(t, "scale", "small", "2")
	sandboxtest.Eventually(t, func() error {
		for _, command := range host.Commands()[before:] {
			switch command.Args[0] {
			case "mount":
				return nil
			case "start": // The moment in which down would then deadlock the daemon is too short to hit every time.
				t.Fatalf("%v has come before the mount", command.Args)
			}
		}
		return errors.New("no mount has begun")
	})
	q.cli.Run(t, "down")
	if vms := host.VMs(t); len(vms) != 1 {
		t.Errorf("want only the control plane, got %v", vms)
	}
}
