package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
)

func TestOperationInstallNeedsOnlyTheKubeconfig(t *testing.T) {
	plane := sandboxtest.APIServer(t)
	file := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(file, fmt.Appendf(nil, "kubeconfig: %q", plane.Kubeconfig), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, stderr, code := runHere(t, "operation", "install", "--config", file); code != 0 {
		t.Fatalf("got %d: %s", code, stderr)
	}
	sandboxtest.Eventually(t, func() error {
		return plane.Client.CoreV1().RESTClient().Get().AbsPath("/apis/diagnosis.kubediag.org/v1/operations").Do(t.Context()).Error()
	})
}
