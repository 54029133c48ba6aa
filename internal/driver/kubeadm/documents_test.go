package kubeadm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

const clusterConfiguration = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"

func TestKubeadmAcceptsOurConfigurationWithTheUsersOverIt(t *testing.T) {
	cfg := config.Default()
	cfg.Kubeadm.KubeletArgs = map[string]string{"max-pods": "50"}
	cfg.Kubeadm.Config = clusterConfiguration + `networking: {dnsDomain: lab.test}
controllerManager: {extraArgs: [{name: v, value: "2"}]}
scheduler: {extraArgs: [{name: leader-elect, value: "true"}]}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 0}`
	text, err := initConfiguration(cfg, "dev-cp", "10.1.1.2", Ranges{"10.244.0.0/16", "10.96.0.0/16"})
	must.Succeed(t, err)

	documents, err := manifest.Parse([]byte(text))
	must.Succeed(t, err)
	want := map[string]any{"dnsDomain": "lab.test", "podSubnet": "10.244.0.0/16", "serviceSubnet": "10.96.0.0/16"}
	if diff := cmp.Diff(want, documents[1].Object["networking"]); diff != "" || len(documents) != 3 {
		t.Errorf("%d documents, and networking differs: %s", len(documents), diff)
	}

	for component, want := range map[string]string{
		"controllerManager": "[map[name:v value:2] map[name:leader-elect value:false] map[name:kube-api-burst value:300]]", "scheduler": "[map[name:leader-elect value:true]]",
	} {
		if got := fmt.Sprint(documents[1].Object[component]); got != "map[extraArgs:"+want+"]" {
			t.Errorf("%s is %s", component, got)
		}
	}

	const placeholder = "\nkubernetesVersion: installed\n"
	if !strings.Contains(text, placeholder) {
		t.Fatalf("the script would not find its line in:\n%s", text)
	}
	path := filepath.Join(t.TempDir(), "kubeadm.yaml")
	must.Succeed(t, os.WriteFile(path, []byte(strings.Replace(text, placeholder, "\nkubernetesVersion: v1.34.3\n", 1)), 0o600))
	kubeadm, err := exec.LookPath(filepath.Join(sandboxtest.Tools(t), "kubeadm"))
	if err != nil {
		t.Skip("there is no kubeadm for this system")
	}
	if output, err := exec.Command(kubeadm, "config", "validate", "--config", path).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}
