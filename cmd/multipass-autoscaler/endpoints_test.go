package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/tools/endpoints"
	"multipass-autoscaler/internal/tools/endpoints/calicotest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
)

func TestEndpointsCommand(t *testing.T) {
	plane := sandboxtest.APIServer(t)
	calicotest.V1.Install(t, plane.Config)
	node := &corev1.Node{Name: "a"}
	if _, err := plane.Client.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	once := []string{"--kubeconfig", plane.Kubeconfig, "--once"}

	const dry = "would create host endpoint a-all (node a, interface *)\n"
	for _, test := range []struct{ variable, flag, want string }{
		{"", "--dry-run", dry},
		{"0", "--dry-run", dry},
		{"1", "--once", dry},
		{"true", "--once", dry},
		{"maybe", "--once", `Error: DRY_RUN is "maybe"`},
		{"", "--preset=other", `Error: unknown preset "other"; use lokomotive`},
		{"", "--resync=1ms", "Error: --resync is 1ms; use 1s or more"},
		{"", "--rules=[{name: a, iface: b}]", "Error: --rules: line 1: rules[0].iface: unknown key"},
		// It is only created now, so none of the above did that.
		{"0", "--once", "created host endpoint a-all (node a, interface *)\n"},
	} {
		t.Setenv("DRY_RUN", test.variable)
		if stdout, stderr, _ := runHere(t, append([]string{"endpoints", test.flag}, once...)...); !strings.HasPrefix(stdout+stderr, test.want) {
			t.Errorf("DRY_RUN=%s with %s printed %q, want %q", test.variable, test.flag, stdout+stderr, test.want)
		}
	}

	t.Run("the sidecar's arguments carry the rules", func(t *testing.T) {
		cfg, err := config.Parse([]byte(`endpoints: {rules: [{name: all, nodeSelector: "", labels: {on: 1.30}, profiles: []}]}`), ".")
		if err != nil {
			t.Fatal(err)
		}
		container, _ := endpoints.Sidecar(cfg.Endpoints)
		stdout, stderr, _ := runHere(t, append(append(container.Args, "-o", "json"), once...)...)
		var got endpoints.Change
		if err := json.Unmarshal([]byte(stdout), &got); err != nil {
			t.Fatalf("%v: %s", err, stderr)
		}
		want := endpoints.Change{
			Action: endpoints.Update, Name: "a-all", Node: "a", Interface: "*",
			Labels: map[string]string{"on": "1.30", endpoints.RuleLabel: "all"},
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestEndpointsNeedsACluster(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	_, stderr, code := runHere(t, "endpoints", "--once", "--state-dir", t.TempDir())
	if code != exitFailure || !strings.Contains(stderr, "or pass --kubeconfig") {
		t.Errorf("got %d: %s", code, stderr)
	}
	fails(t, "endpoints --once --kubeconfig= --state-dir none", "--kubeconfig is empty")
}
