//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"gopkg.in/yaml.v2"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

const (
	hostSleep = 15 * time.Second

	probeOperation = `{apiVersion: diagnosis.kubediag.org/v1, kind: Operation, metadata: {name: probe},
  spec: {processor: {scriptRunner: {script: 'echo "probed $(hostname)"'}}}}`

	// listSessions shows the provider's connections only, as the stand-in makes none.
	listSessions = "ss -Htnp state established sport = :22"
	killSessions = "kill -KILL $(" + listSessions + ` | grep -oP 'pid=\K\d+' | sort -u)`

	// askForGroups makes the autoscaler's call. Its five bytes are an empty gRPC message.
	askForGroups = `head -c 5 /dev/zero | curl -fsS -m 2 --http2 --data-binary @- -H 'content-type: application/grpc' \
		--cacert ca --cert cert --key key \
		https://127.0.0.1:8086/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/NodeGroups`
)

// connectionsHeal needs workers, and leaves them running.
func (c *upCluster) connectionsHeal(t *testing.T) {
	must.Succeed(t, manifest.Apply(t.Context(), c.Config, []byte(probeOperation)))
	c.awaitConnections(t)
	runInOrder(t, []check{
		{"after a session is killed", c.sessionsAreKilled},
		{"while a stale session holds the port", c.sessionsGoStale},
		{"after the host has slept", c.hostSleeps},
		{"after the provider is killed", c.providerIsKilled},
		{"but not with another host key", c.hostKeyChanges},
		{"after addresses have moved", c.addressesMoveByHand},
	})
	c.mustKubectl(t, "delete", "operation", "probe")
}

func (c *upCluster) nodeNames(t *testing.T) (names []string) {
	for _, node := range c.Nodes(t, "") {
		names = append(names, node.Name)
	}
	return names
}

// awaitConnections waits until the forward answers, and a script has run on every node.
func (c *upCluster) awaitConnections(t *testing.T) {
	t.Helper()
	c.awaitForward(t)
	sandboxtest.Eventually(t, func() error {
		report, err := c.cli.Try(t, "operation", "run", "probe", "--all")
		if err != nil {
			return fmt.Errorf("%w\n%s", err, report)
		}
		for _, name := range c.nodeNames(t) {
			err = errors.Join(err, wantText(report, "probed "+name))
		}
		return err
	})
}

// awaitForward calls the provider from inside the control plane, with the autoscaler's certificate.
func (c *upCluster) awaitForward(t *testing.T) {
	t.Helper()
	var client server.ClientConfig
	must.Succeed(t, yaml.Unmarshal([]byte(readFile(t, server.CloudConfigPath(c.cli.StateDir))), &client))
	for name, path := range map[string]string{"ca": client.CACert, "cert": client.Cert, "key": client.Key} {
		host.Shell(t, c.summary.ControlPlane, fmt.Sprintf("mkdir -p /run/forward; echo '%s' >/run/forward/%s", readFile(t, path), name))
	}
	sandboxtest.Eventually(t, func() error {
		groups, err := host.TryShell(t.Context(), c.summary.ControlPlane, "cd /run/forward; "+askForGroups)
		return errors.Join(err, wantText(groups, upGroup))
	})
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must.Succeed(t, err)
	return string(content)
}

// nothingListensForGuests finds only the rig's mirrors outside the host's loopback.
func nothingListensForGuests(t *testing.T) {
	listeners, err := testbed.Output(exec.CommandContext(t.Context(), "ss", "-Hltnp"))
	must.Succeed(t, err)
	for line := range strings.Lines(listeners) {
		address := netip.MustParseAddrPort(strings.Replace(strings.Fields(line)[3], "*", "0.0.0.0", 1)).Addr()
		if !address.IsLoopback() && "http://"+address.String() != rig.Mirror {
			t.Errorf("the host has %s", line)
		}
	}
}

func (c *upCluster) sessionsAreKilled(t *testing.T) {
	for _, vm := range c.nodeNames(t) {
		host.Shell(t, vm, killSessions)
	}
	c.awaitConnections(t)
}

// sessionsGoStale keeps every packet of the present connections from the guests, whose sshd thus never hears of their end.
func (c *upCluster) sessionsGoStale(t *testing.T) {
	for _, vm := range c.nodeNames(t) {
		ports := host.Shell(t, vm, listSessions+` | awk '{print $4}' | cut -d: -f2`)
		if ports == "" {
			t.Fatalf("%s has no session", vm)
		}
		for port := range strings.FieldsSeq(ports) {
			rule := "INPUT -p tcp --dport 22 --sport " + port + " -j DROP"
			host.Shell(t, vm, "iptables -I "+rule)
			defer host.Shell(t, vm, "iptables -D "+rule)
		}
	}
	must.Succeed(t, wantText(host.Shell(t, c.summary.ControlPlane, "ss -Hltnp sport = :8086"), "sshd"))
	c.awaitConnections(t)
}

func (c *upCluster) hostSleeps(t *testing.T) {
	pid, vms := providerPID(t, c.cli), c.nodeNames(t)
	err := syscall.Kill(pid, syscall.SIGSTOP)
	for _, vm := range vms {
		err = errors.Join(err, host.Freeze(vm))
	}
	time.Sleep(hostSleep)
	for _, vm := range vms {
		err = errors.Join(err, host.Thaw(vm))
	}
	must.Succeed(t, errors.Join(err, syscall.Kill(pid, syscall.SIGCONT)))
	c.awaitConnections(t)
}

func (c *upCluster) providerIsKilled(t *testing.T) {
	must.Succeed(t, syscall.Kill(providerPID(t, c.cli), syscall.SIGKILL))
	c.bringUp(t, "start")
	c.awaitConnections(t)
}

// providerPID finds the process that up or start has left in the background.
func providerPID(t *testing.T, cli *testbed.CLI) int {
	t.Helper()
	pid := findProvider(cli)
	if pid == 0 {
		t.Fatal("no provider runs")
	}
	return pid
}

// findProvider returns 0 unless this build of the program serves the CLI's state directory.
func findProvider(cli *testbed.CLI) int {
	// A child of the provider looks the same until its exec, and comes later in this order.
	pids, _ := process.Pids()
	for _, pid := range pids {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // The process may have ended.
		args := strings.Split(string(text), "\x00")
		if args[0] == host.Binary && slices.Contains(args, "--child") && slices.Contains(args, "--state-dir="+cli.StateDir) {
			return int(pid)
		}
	}
	return 0
}

// hostKeyChanges needs no restart of sshd, which reads its key for each connection.
func (c *upCluster) hostKeyChanges(t *testing.T) {
	vm := c.Nodes(t, marks.GroupLabel)[0].Name
	host.Shell(t, vm, `mkdir /run/pinned; mv /etc/ssh/ssh_host_ed25519_key* /run/pinned
		ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
		`+killSessions)
	run := func() error {
		report, err := c.cli.Try(t, "operation", "run", "probe", "--node", vm)
		if err == nil {
			t.Fatalf("the run has succeeded:\n%s", report)
		}
		return wantText(report+err.Error(), "host key has changed")
	}
	sandboxtest.Eventually(t, run)
	must.Succeed(t, run()) // The refusal has not pinned the new key.

	host.Shell(t, vm, "mv /run/pinned/* /etc/ssh")
	c.awaitConnections(t)
}

func (c *upCluster) addressesMoveByHand(t *testing.T) {
	const image = "example.test/moved:1"
	vms, pid := c.nodeNames(t), providerPID(t, c.cli)
	// The subnet moves first, in case the provider starts a VM before we do.
	must.Succeed(t, host.MoveSubnet())
	host.Multipass(t, append([]string{"stop", "--force"}, vms...)...)
	host.Multipass(t, append([]string{"start"}, vms...)...)

	c.awaitForward(t)
	c.loadImage(t, image)
	for _, vm := range vms {
		sandboxtest.Eventually(t, func() error {
			images, err := host.TryShell(t.Context(), vm, "ctr -n k8s.io images list -q")
			return errors.Join(err, wantText(images, image))
		})
	}
	if providerPID(t, c.cli) != pid {
		t.Error("another provider has done this")
	}
	// The test's own client still has the old address. The user's kubeconfig gets the new one when the repair is done.
	sandboxtest.Eventually(t, func() error {
		_, err := c.kubectl(t, "get", "nodes")
		return err
	})
	c.Cluster = testbed.Connect(t, statedir.Kubeconfig(c.cli.StateDir))
	c.awaitConnections(t)
}
