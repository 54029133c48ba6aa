//go:build e2e

package testbed

import (
	"bytes"
	_ "embed"
	"fmt"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"text/template"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/driver"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/driver/registry"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
)

const (
	// ControlPlane is the VM and the Node of an ExistingCluster.
	ControlPlane = "their-control-plane"

	flannelImage = "ghcr.io/flannel-io/flannel:v0.27.4"

	// Preload is the config's line for the images that nodes of an ExistingCluster run.
	Preload = "preloadImages: [" + Busybox + ", " + flannelImage + "]\n"
	// PodNetwork is the write_files item that gives a node of an ExistingCluster the pod network of
	// up. The rig has no image of flannel's own CNI plugin.
	PodNetwork = `{path: /etc/containerd/conf.d/pods.toml, content: "version = 3\n[plugins.'io.containerd.cri.v1.runtime'.cni]\n` +
		`conf_dir = '/run/cni/net.d'\nconf_template = '/etc/containerd/bridge.conflist.tmpl'\n"}`
)

var (
	//go:embed init.sh
	initScript string
	//go:embed init.yaml
	initConfig string
)

// Machines has all the methods of the product's drivers.
type Machines struct {
	provider.Host
	*guest.Pool
	provider.Bootstrap
	// Images are those that the guests can load.
	Images *registry.Local
}

// Machines makes VMs with the product's scripts and no provider. It also returns a group to pass them.
func (h *Host) Machines(t testing.TB, settings string) (Machines, config.NodeGroup) {
	t.Helper()
	cfg := parse(t, Preload+settings)
	drivers, err := driver.New(kubeadm.Options{Config: cfg, StateDir: t.TempDir(), Version: h.Kubernetes, OwnPodNetwork: true})
	must.Succeed(t, err)
	t.Cleanup(drivers.Guests.Close)
	images, err := registry.OpenLocal(t.TempDir())
	must.Succeed(t, err)
	pulls := httptest.NewServer(registry.PullHandler(images, nil))
	t.Cleanup(pulls.Close)
	drivers.OfferImages(func() (net.Conn, error) { return net.Dial("tcp", pulls.Listener.Addr().String()) })
	return Machines{drivers.Options.Connect(config.Host{}), drivers.Guests, drivers.Bootstrap, images}, cfg.NodeGroups[0]
}

// PowerOff shuts a guest down, and waits until it has stopped.
func (h *Host) PowerOff(t testing.TB, machines Machines, vm string) {
	t.Helper()
	must.Succeed(t, machines.ShutDown(t.Context(), vm, true))
	sandboxtest.Eventually(t, func() error {
		if state := h.VMs(t)[vm]; state != multipass.Stopped {
			return fmt.Errorf("%s is %s", vm, state)
		}
		return nil
	})
}

func parse(t testing.TB, configuration string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(configuration), t.TempDir())
	must.Succeed(t, err)
	return cfg
}

// ExistingCluster makes a one-node kubeadm cluster with flannel, of which no provider knows. It is a guest of the
// stand-in, also beside real Multipass.
func (h *Host) ExistingCluster(t testing.TB) *Cluster {
	t.Helper()
	machines, group := h.Machines(t, h.StandInSettings(rig.Containerd2))
	must.Succeed(t, machines.Launch(t.Context(), ControlPlane, group))
	must.Succeed(t, machines.Install(t.Context(), ControlPlane, group))
	settings := parse(t, h.StandInSettings(rig.Containerd2)).Kubeadm
	admin, err := machines.Run(t.Context(), ControlPlane, guest.Script{
		Name: "init", Body: initScript, Args: settings.InitArgs,
		Files: map[string]string{"init.yaml": strings.Replace(initConfig, "$VERSION", h.Kubernetes, 1) + settings.Config},
	})
	must.Succeed(t, err)
	kubeconfig := filepath.Join(t.TempDir(), "admin.conf")
	must.Succeed(t, os.WriteFile(kubeconfig, admin, 0o600))

	cluster := Connect(t, kubeconfig)
	cluster.installFlannel(t)
	sandboxtest.Eventually(t, func() error {
		_, err := cluster.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(t.Context(), "default", metav1.GetOptions{})
		return err
	})
	return cluster
}

// AddDNS gives an ExistingCluster the CoreDNS that it lacks.
func (h *Host) AddDNS(t testing.TB) {
	t.Helper()
	h.Shell(t, ControlPlane, `kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system get configmap kubeadm-config -o 'jsonpath={.data.ClusterConfiguration}' >/run/cluster.yaml
		kubeadm init phase addon coredns --config /run/cluster.yaml
		kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system rollout status deployment coredns --timeout 2m`)
}

func (c *Cluster) installFlannel(t testing.TB) {
	t.Helper()
	server, err := url.Parse(c.Config.Host)
	must.Succeed(t, err)
	flannel, err := template.New("flannel.yaml").Funcs(template.FuncMap{"json": strconv.Quote}).
		ParseFiles(filepath.Join(sandboxtest.Root(t), "masterkube", "manifests", "flannel.yaml"))
	must.Succeed(t, err)
	var objects bytes.Buffer
	must.Succeed(t, flannel.Execute(&objects, map[string]string{"Image": flannelImage, "Pods": "172.20.0.0/16", "Endpoint": server.Hostname()}))
	must.Succeed(t, manifest.Apply(t.Context(), c.Config, objects.Bytes()))
}
