package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"multipass-autoscaler/internal/tools/importer"
	"multipass-autoscaler/test/must"
)

func TestImportWritesAConfigThatTheSandboxTakes(t *testing.T) {
	dump, err := os.ReadFile(filepath.Join("..", "..", "examples", "production", "dump.yaml"))
	must.Succeed(t, err)
	t.Chdir(t.TempDir())
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	must.Succeed(t, os.WriteFile("dump.yaml", dump, 0o600))
	must.Succeed(t, os.WriteFile("more.yaml", []byte("{\"apiVersion\": \"v1\", \"kind\": \"Service\"}"), 0o600))

	succeeds(t, "import --from dump.yaml more.yaml --dir prod", "Objects of other kinds (1: Service)")
	succeeds(t, "config check --for sandbox --config prod/multipass-autoscaler.yaml", "general-eu-west-1b")
	fails(t, "import --from dump.yaml --dir prod", "prod is not empty")

	var report importer.Report
	must.Succeed(t, json.Unmarshal([]byte(succeeds(t, "import --from dump.yaml --dir again -o json", "notCarriedOver")), &report))
	if len(report.Groups) != 3 || report.Pods != 82 {
		t.Errorf("got %+v", report)
	}
}

func TestImportRefusesFlagsThatItWouldNotUse(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, complaint := range map[string]string{
		"--dir d":                           "name a cluster",
		"--from f --kubeconfig k --dir d":   "not both",
		"--from f":                          "missing --dir",
		"--from f --dir d --watch 1m":       "need a running cluster",
		"--from f --dir d --context c":      "need a running cluster",
		"--kubeconfig k --dir d --watch 0s": "too short",
		"--kubeconfig k --dir d extra":      "unexpected argument",
		"--from f --dir d --config c":       "reads no config",
	} {
		fails(t, "import "+line, complaint)
	}
}
