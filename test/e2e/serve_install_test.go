//go:build e2e

package e2e

import (
	"bytes"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

// installThroughProxy gives the mirrors a name that only the proxy knows.
func installThroughProxy(t *testing.T) {
	const vm = "proxied"
	mirror, err := url.Parse(rig.Mirror)
	must.Succeed(t, err)
	listener, err := net.Listen("tcp", net.JoinHostPort(host.Bridge().String(), "0"))
	must.Succeed(t, err)
	port := listener.Addr().(*net.TCPAddr).Port
	must.Succeed(t, host.OpenPort(port))
	defer func() { must.Succeed(t, host.ClosePort(port)) }()
	proxy := &httptest.Server{Listener: listener, Config: &http.Server{Handler: httputil.NewSingleHostReverseProxy(mirror)}}
	proxy.Start()
	defer proxy.Close()

	settings := strings.ReplaceAll(host.Settings(rig.Containerd2), rig.Mirror, "http://mirror.test")
	machines, group := host.Machines(t, settings+"proxy: {http: '"+proxy.URL+"'}\n")
	group.Mounts = map[string]string{"/src": "/src"}
	must.Succeed(t, machines.Launch(t.Context(), vm, group))
	must.Succeed(t, machines.Install(t.Context(), vm, group))
	if got := host.Shell(t, vm, "cat /snap/multipass-sshfs"); got != proxy.URL+"\n" {
		t.Errorf("snapd has the proxy %q", got)
	}
	if images := host.Shell(t, vm, "ctr -n k8s.io images list --quiet"); !strings.Contains(images, testbed.Busybox) {
		t.Errorf("the guest has only\n%s", images)
	}
	must.Succeed(t, machines.Delete(t.Context(), vm))
}

// installOnContainerd1 drives the guest scripts without a provider, and repeats each of them.
func (c *servedCluster) installOnContainerd1(t *testing.T) {
	const vm = "old-containerd"
	ctx := t.Context()
	machines, group := host.Machines(t, host.Settings(rig.Containerd1))
	must.Succeed(t, machines.Launch(ctx, vm, group))

	// Hold apt's lock, as a new VM's own updates do, until the install has met it.
	host.Shell(t, vm, `systemd-run --service-type=notify --property=NotifyAccess=all python3 -c '
import fcntl, os, time
lock = open("/var/lib/apt/lists/lock", "w")
fcntl.lockf(lock, fcntl.LOCK_EX)
os.system("systemd-notify --ready")
while os.system("grep -qs \"Could not get lock\" /home/*/.multipass-autoscaler/install.log"): time.sleep(0.1)'`)
	must.Succeed(t, machines.Install(ctx, vm, group))
	host.Shell(t, vm, "grep -q 'Could not get lock' /home/*/.multipass-autoscaler/install.log")
	must.Succeed(t, machines.Install(ctx, vm, group))

	const image = "example.test/loaded:1"
	var archive bytes.Buffer
	must.Succeed(t, host.WriteImage(&archive, image, "/bin/true"))
	loaded, err := machines.Images.Import(ctx, &archive)
	must.Succeed(t, err)
	must.Succeed(t, machines.LoadImage(ctx, vm, provider.Image{Name: image, Digest: loaded[0].Digest}))

	cluster, err := kubeadm.Connect(ctx, c.Config, config.Kubeadm{}, config.Timeouts{})
	must.Succeed(t, err)
	defer cluster.Close()
	invitation, err := cluster.Invite(ctx, vm)
	must.Succeed(t, err)
	// The API server's certificate has this name too, and no DNS knows it.
	address, _, _ := net.SplitHostPort(invitation.Endpoint)
	invitation.Endpoint = testbed.ControlPlane + ":6443"

	node := blueprint.Registration{ProviderID: "test://old", Labels: map[string]string{"node-role.kubernetes.io/forbidden": ""}}
	if err := machines.Join(ctx, vm, node, invitation, address); err == nil || !strings.Contains(err.Error(), "unknown 'kubernetes.io' or 'k8s.io' labels") {
		t.Errorf("want the kubelet's complaint, got %v", err)
	} else {
		t.Log(err)
	}
	node.Labels = map[string]string{"containerd": "1"}
	must.Succeed(t, machines.Join(ctx, vm, node, invitation, address))
	must.Succeed(t, cluster.Revoke(ctx, vm))
	must.Succeed(t, machines.Join(ctx, vm, node, invitation, address))

	host.PowerOff(t, machines, vm)
	must.Succeed(t, machines.ShutDown(ctx, vm, true))
	must.Succeed(t, machines.Start(ctx, vm))
	host.Shell(t, vm, "cloud-init status --wait; [[ $(grep -c "+testbed.ControlPlane+" /etc/hosts) == 1 ]]")

	pod := testbed.WebPod("old", node.Labels)
	pod.Spec.Containers[0].Image, pod.Spec.Containers[0].ImagePullPolicy = image, corev1.PullNever
	c.CreatePod(t, pod)
	c.podAnswers(t, pod.Name)
	if runtime := c.Nodes(t, "containerd=1")[0].Status.NodeInfo.ContainerRuntimeVersion; !strings.HasPrefix(runtime, "containerd://1.") {
		t.Errorf("the node runs %s", runtime)
	}
}
