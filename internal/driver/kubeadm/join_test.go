package kubeadm

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gopkg.in/yaml.v2"
	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/blueprint"
)

func sameYAML(t *testing.T, want, got string) {
	t.Helper()
	var wantValue, gotValue any
	if err := errors.Join(yaml.Unmarshal([]byte(want), &wantValue), yaml.Unmarshal([]byte(got), &gotValue)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(wantValue, gotValue); diff != "" {
		t.Error(diff)
	}
}

func TestJoinConfiguration(t *testing.T) {
	const token = "abcdef.0123456789abcdef"
	node := blueprint.Registration{
		ProviderID: "multipass://dev/small/1",
		Labels:     map[string]string{"b": "true", "a": ""},
		Taints:     []corev1.Taint{{Key: "k", Value: "1.30", Effect: corev1.TaintEffectNoSchedule}},
	}
	invitation := provider.Invitation{Endpoint: "api.test:6443", Token: token, CACertHashes: []string{"sha256:00"}}
	cfg := config.Default()
	cfg.Multipass.Timeouts.Launch *= 2
	cfg.Kubeadm = config.Kubeadm{KubeletArgs: map[string]string{"max-pods": "20"}, Patches: map[string]string{"kubeletconfiguration.yaml": "{}"}}
	got, err := json.Marshal(joinConfiguration("a", node, invitation, cfg))
	if err != nil {
		t.Fatal(err)
	}
	sameYAML(t, `
apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
discovery:
  bootstrapToken: {apiServerEndpoint: "api.test:6443", token: `+token+`, caCertHashes: ["sha256:00"]}
nodeRegistration:
  name: a
  criSocket: unix:///run/containerd/containerd.sock
  taints: [{key: k, value: "1.30", effect: NoSchedule}]
  kubeletExtraArgs:
  - {name: max-pods, value: "20"}
  - {name: provider-id, value: "multipass://dev/small/1"}
  - {name: node-labels, value: "a=,b=true"}
patches: {directory: patches}
timeouts: {discovery: 2m0s, kubernetesAPICall: 2m0s, kubeletHealthCheck: 6m0s, tlsBootstrap: 10m0s}
`, string(got))
}
