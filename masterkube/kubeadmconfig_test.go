package masterkube

import (
	"fmt"
	"net/netip"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

const clusterConfiguration = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"

func TestRangesKeepClearOfTheGuestsAndTheHost(t *testing.T) {
	for name, test := range map[string]struct {
		guest, host, networking string
		want                    ranges
		wantErr                 string
	}{
		"macOS":                 {guest: "192.168.252.2/24", want: ranges{"10.244.0.0/16", "10.96.0.0/16"}},
		"Multipass's new range": {guest: "10.97.0.5/24", want: ranges{"10.244.0.0/16", "10.96.0.0/16"}},
		"in the pod range":      {guest: "10.244.7.9/24", want: ranges{"10.245.0.0/16", "10.96.0.0/16"}},
		"in the Service range":  {guest: "10.96.200.9/24", want: ranges{"10.244.0.0/16", "10.98.0.0/16"}},
		"a VPN has all of 10/8": {guest: "172.20.1.2/20", host: "10.1.2.3/8", want: ranges{"198.18.0.0/16", "198.19.0.0/16"}},
		"the user's pod range":  {guest: "10.5.0.2/24", networking: "podSubnet: 10.50.0.0/16", want: ranges{"10.50.0.0/16", "10.96.0.0/16"}},
		"the user's overlaps":   {guest: "10.5.0.2/24", networking: "podSubnet: 10.5.0.0/16", wantErr: "apart from the Multipass subnet 10.5.0.0/24"},
		"nothing is free":       {guest: "198.18.0.2/15", host: "10.1.2.3/8", wantErr: "all overlap"},
	} {
		t.Run(name, func(t *testing.T) {
			documents, err := manifest.Parse([]byte(clusterConfiguration + "networking: {" + test.networking + "}"))
			must.Succeed(t, err)
			host, _ := netip.ParsePrefix(test.host)
			got, err := chooseRanges(documents, netip.MustParsePrefix(test.guest), []netip.Prefix{host})
			if test.wantErr != "" {
				wantError(t, err, test.wantErr)
			} else if got != test.want {
				t.Errorf("got %v, %v; want %v", got, err, test.want)
			}
		})
	}
}

func TestKubeadmAcceptsOurConfigurationWithTheUsersOverIt(t *testing.T) {
	c := newCluster(t, `kubeadm: {kubeletArgs: {max-pods: "50"}}`)
	c.Config.Kubeadm.Config = clusterConfiguration + `networking: {dnsDomain: lab.test}
controllerManager: {extraArgs: [{name: v, value: "2"}]}
scheduler: {extraArgs: [{name: leader-elect, value: "true"}]}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 0}`
	text, err := c.kubeadmConfig("dev-cp", netip.MustParseAddr("10.1.1.2"), ranges{"10.244.0.0/16", "10.96.0.0/16"})
	must.Succeed(t, err)

	documents, err := manifest.Parse([]byte(text))
	must.Succeed(t, err)
	want := map[string]any{"dnsDomain": "lab.test", "podSubnet": "10.244.0.0/16", "serviceSubnet": "10.96.0.0/16"}
	if diff := cmp.Diff(want, documents[1].Object["networking"]); diff != "" || len(documents) != 3 {
		t.Errorf("%d documents, and networking differs: %s", len(documents), diff)
	}

	for component, want := range map[string]string{
		"controllerManager": "[map[name:v value:2] map[name:leader-elect value:false]]", "scheduler": "[map[name:leader-elect value:true]]",
	} {
		if got := fmt.Sprint(documents[1].Object[component]); got != "map[extraArgs:"+want+"]" {
			t.Errorf("%s is %s", component, got)
		}
	}

	const placeholder = "\nkubernetesVersion: installed\n"
	if !strings.Contains(text, placeholder) {
		t.Fatalf("the script would not find its line in:\n%s", text)
	}
	write(t, c.path("kubeadm.yaml"), strings.Replace(text, placeholder, "\nkubernetesVersion: v1.34.3\n", 1))
	kubeadm, err := exec.LookPath(filepath.Join(sandboxtest.Tools(t), "kubeadm"))
	if err != nil {
		t.Skip("there is no kubeadm for this system")
	}
	if output, err := exec.Command(kubeadm, "config", "validate", "--config", c.path("kubeadm.yaml")).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}
