//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

// spread is a cluster that starts on this host, and gains two more. Each of those has a VM of its user's.
type spread struct {
	*upCluster
	attic, loft *rig.OtherHost
}

const bystander = "their-vm"

func TestHosts(t *testing.T) {
	host.Use(t)
	c := &spread{upCluster: &upCluster{cli: host.NewCLI(t, "")}}
	var err error
	c.attic, err = host.AddHost("attic")
	must.Succeed(t, err)
	c.loft, err = host.AddHost("loft")
	must.Succeed(t, err)
	t.Cleanup(func() { c.endProvider(t) })

	runInOrder(t, []check{
		{"one host puts a cluster on the LAN", c.startOnOneHost},
		{"a host whose key is unknown is refused", c.refuseAStranger},
		{"a running cluster gains a host", c.gainTheAttic},
		{"pods talk across hosts", c.talkAcrossHosts},
		{"nothing answers the LAN without credentials", c.closedToTheLAN},
		{"a node follows a new lease", c.followANewLease},
		{"doctor tries the path between hosts", c.doctorTriesThePath},
		{"a request and a pod leave a host that is cut off", c.cutInMidLaunch},
		{"a host that returns is cleaned up", c.returnAndCleanUp},
		{"down names what it cannot reach", c.downWithHostsAway},
	})
}

// configureHosts has room for the control plane and one node here.
func (c *spread) configureHosts(t *testing.T, others ...string) {
	hosts := "- {name: here, network: " + rig.LAN + ", budget: {memory: 4Gi, disk: 1Ti}}\n"
	for _, name := range others {
		hosts += fmt.Sprintf("- {name: %s, ssh: %s, network: %s, budget: {disk: 1Ti}}\n", name, map[string]string{"attic": c.attic.SSH, "loft": c.loft.SSH}[name], rig.LAN)
	}
	c.cli.Configure(t, fmt.Sprintf("hosts:\n%spreloadImages: [%s]\nnodeGroups: [{name: %s}]\nautoscaler: {deploy: false}\n%s",
		hosts, testbed.Busybox, upGroup, host.Settings(rig.Containerd2)))
}

func (c *spread) nodesOn(t *testing.T, name string) []corev1.Node {
	return c.Nodes(t, marks.HostLabel+"="+name)
}

func vmsOf(t *testing.T, h *rig.OtherHost) (names []string) {
	stdout, err := testbed.Output(h.Multipass(t.Context(), "list", "--no-ipv4", "--format", "json"))
	must.Succeed(t, err)
	var listing struct{ List []struct{ Name string } }
	decodeJSON(t, stdout, &listing)
	for _, vm := range listing.List {
		names = append(names, vm.Name)
	}
	return names
}

func wantVMs(got []string, want ...string) error {
	if !sets.New(got...).Equal(sets.New(want...)) {
		return fmt.Errorf("the VMs are %v, want %v", got, want)
	}
	return nil
}

func (c *spread) startOnOneHost(t *testing.T) {
	c.configureHosts(t)
	c.bringUp(t, "up", "--detach")
	c.scale(t, 1)
	c.wantAllOnTheLAN(t, 2)
}

func (c *spread) wantAllOnTheLAN(t *testing.T, count int) {
	addresses := map[string]bool{}
	for _, node := range c.Nodes(t, "") {
		address := marks.Address(&node)
		if addresses[address] = true; !strings.HasPrefix(address, "10.79.0.") {
			t.Errorf("%s has the address %s", node.Name, address)
		}
	}
	if len(addresses) != count {
		t.Errorf("want %d addresses, got %v", count, addresses)
	}
}

func (c *spread) refuseAStranger(t *testing.T) {
	must.Succeed(t, os.Rename(rig.KnownHosts, rig.KnownHosts+".away"))
	defer func() { must.Succeed(t, os.Rename(rig.KnownHosts+".away", rig.KnownHosts)) }()
	c.configureHosts(t, "attic")
	stdout, _ := c.cli.Try(t, "doctor", "--host-only")
	must.Succeed(t, wantText(stdout, "attic: multipass get: Host key verification failed"))
	if commands := c.attic.Commands(); len(commands) > 0 {
		t.Errorf("the attic has run %v", commands)
	}
}

func (c *spread) gainTheAttic(t *testing.T) {
	for _, args := range [][]string{{"launch", "--name", bystander}, {"stop", bystander}} {
		_, err := testbed.Output(c.attic.Multipass(t.Context(), args...))
		must.Succeed(t, err)
	}
	c.bringUp(t, "up", "--detach")
	c.scale(t, 3)
	c.wantAllOnTheLAN(t, 4)
	if here, attic := len(c.nodesOn(t, "here")), len(c.nodesOn(t, "attic")); here != 1 || attic != 2 {
		t.Fatalf("%d nodes are here, and %d in the attic", here, attic)
	}
	name := c.nodesOn(t, "attic")[0].Name
	must.Succeed(t, wantText(c.cli.Run(t, "node", "shell", name, "--", "hostname"), name))
	must.Succeed(t, wantText(c.cli.Run(t, "why", "node/"+name), ", on attic"))
	t.Log(c.cli.Run(t, "status"))
}

func (c *spread) talkAcrossHosts(t *testing.T) {
	for i, name := range []string{"here", "attic"} {
		pod := testbed.WebPod(upPods()[i], map[string]string{corev1.LabelHostname: c.nodesOn(t, name)[0].Name})
		pod.Labels, pod.Spec.Containers[0].Ports[0].HostPort = map[string]string{"pod": pod.Name}, 0
		c.CreatePod(t, pod)
	}
	c.podsTalk(t)
}

// closedToTheLAN tries from this host, which is a machine on the LAN like any other.
func (c *spread) closedToTheLAN(t *testing.T) {
	withCredentials := []string{"22", "2379", "2380", "6443", "10250"}
	answers := func(address string) bool {
		conn, err := net.DialTimeout("tcp", address, time.Second)
		return err == nil && conn.Close() == nil
	}
	for _, node := range c.Nodes(t, "") {
		ports := strings.FieldsSeq(host.Shell(t, node.Name, `ss -Hltn | awk '$4 !~ /^(127\.|\[::1\])/ { sub(".*:", "", $4); print $4 }'`))
		for port := range ports {
			if open := answers(net.JoinHostPort(marks.Address(&node), port)); open != slices.Contains(withCredentials, port) {
				t.Errorf("port %s of %s: open is %t", port, node.Name, open)
			}
		}
	}
	pod := c.RunningPod(t, upPods()[0])
	for _, change := range []string{"add", "delete"} {
		_, err := testbed.Output(exec.Command("ip", "route", change, pod.Status.PodIP, "via", pod.Status.HostIP))
		must.Succeed(t, err)
		if change == "add" && answers(pod.Status.PodIP+":8080") {
			t.Error("a pod answers a machine that routes to it")
		}
	}
}

func (c *spread) followANewLease(t *testing.T) {
	const address = "10.79.0.230"
	name := c.RunningPod(t, upPods()[1]).Spec.NodeName
	host.Shell(t, name, "ip address flush dev eth1; ip address add "+address+"/24 dev eth1")
	sandboxtest.Eventually(t, func() error {
		return wantText(marks.Address(&c.Nodes(t, corev1.LabelHostname+"="+name)[0]), address)
	})
	c.waitForTraffic(t)
}

func (c *spread) doctorTriesThePath(t *testing.T) {
	before := vmsOf(t, c.attic)
	got, _ := guestFindings(t, c.cli) // It also fails on a machine that is short of disk.
	if counted := strings.Join(got, ","); strings.Contains(counted, "problem") || strings.Count(counted, "path ok") != 2 || strings.Count(counted, "network ok") != 2 || len(vmsOf(t, c.attic)) != len(before) {
		t.Errorf("doctor says %v, and the attic has %v", got, vmsOf(t, c.attic))
	}
}

const roamer = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: roamer}, spec: {selector: {matchLabels: {app: roamer}}, template: {
  metadata: {labels: {app: roamer}},
  spec: {containers: [{name: a, image: ` + testbed.Busybox + `, command: [sleep, 1d]}], terminationGracePeriodSeconds: 1,
    affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [
      {key: ` + marks.HostLabel + `, operator: In, values: [attic, loft]}]}]}}},
    tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 1}]}}}}`

func (c *spread) cutInMidLaunch(t *testing.T) {
	must.Succeed(t, manifest.Apply(t.Context(), c.Config, []byte(roamer)))
	c.mustKubectl(t, "rollout", "status", "deployment/roamer")
	c.configureHosts(t, "attic", "loft")
	c.bringUp(t, "up", "--detach")
	c.cli.Settle(t)

	seen := len(c.attic.Commands())
	c.cli.Run(t, "scale", upGroup, "4")
	sandboxtest.Eventually(t, func() error { return wantText(fmt.Sprint(c.attic.Commands()[seen:]), "clone") })
	must.Succeed(t, c.attic.Unplug())
	sandboxtest.Eventually(t, func() error {
		nodes := c.mustKubectl(t, "get", "pods", "--selector=app=roamer", "--field-selector=status.phase=Running", "--output=jsonpath={..spec.nodeName}")
		for _, node := range c.nodesOn(t, "loft") {
			return wantText(nodes, node.Name)
		}
		return errors.New("the loft has no node")
	})
	sandboxtest.Eventually(t, func() error {
		return wantText(c.cli.Run(t, "why", "node/"+c.nodesOn(t, "attic")[0].Name), "its host attic is away")
	})
	t.Log(c.cli.Run(t, "status"))
}

func (c *spread) returnAndCleanUp(t *testing.T) {
	kept := c.RunningPod(t, upPods()[1]).Spec.NodeName
	for _, node := range c.nodesOn(t, "attic") {
		if node.Name != kept {
			c.cli.Run(t, "node", "delete", node.Name)
		}
	}
	must.Succeed(t, c.attic.PlugIn())
	sandboxtest.Eventually(t, func() error {
		return wantVMs(slices.DeleteFunc(vmsOf(t, c.attic), func(name string) bool { return strings.Contains(name, "-template-") }), kept, bystander)
	})
	sandboxtest.Eventually(t, func() error {
		if nodes := c.nodesOn(t, "attic"); len(nodes) != 1 || len(nodes[0].Spec.Taints) > 0 {
			return fmt.Errorf("the attic's nodes are not as they were:\n%s", c.cli.Run(t, "status"))
		}
		return nil
	})
	c.waitForTraffic(t)
}

func (c *spread) downWithHostsAway(t *testing.T) {
	inAttic, inLoft := c.nodesOn(t, "attic")[0].Name, c.nodesOn(t, "loft")[0].Name
	must.Succeed(t, errors.Join(c.attic.Unplug(), c.loft.Unplug()))
	_, err := c.cli.Try(t, "down")
	for _, part := range []string{inAttic, inLoft, "host forget"} {
		must.Succeed(t, wantText(fmt.Sprint(err), part))
	}
	t.Log(err)
	if left := host.VMs(t); len(left) > 0 {
		t.Errorf("this host still has %v", left)
	}
	must.Succeed(t, c.attic.PlugIn())
	must.Succeed(t, wantText(c.cli.Run(t, "host", "forget", "loft"), inLoft))
	c.cli.Run(t, "down")
	must.Succeed(t, wantVMs(vmsOf(t, c.attic), bystander))
}
