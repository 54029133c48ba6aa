package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// runHere runs a command line in this process.
func runHere(t *testing.T, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	var out, errOut strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetErr(&errOut)
	code = execute(t.Context(), root, args)
	return out.String(), errOut.String(), code
}

func TestConfigInitWritesAFileThatCheckResolves(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	if _, stderr, code := runHere(t, "config", "init"); code != 0 {
		t.Fatal(stderr)
	}
	if _, stderr, code := runHere(t, "config", "init"); code != exitFailure || !strings.Contains(stderr, "exists already") {
		t.Errorf("a second init gave %d: %s", code, stderr)
	}
	stdout, stderr, _ := runHere(t, "config", "check", "-o", "json")
	var resolved struct {
		Budget     struct{ Memory string }
		NodeGroups []struct{ Name, Image, Memory string }
	}
	if err := json.Unmarshal([]byte(stdout), &resolved); err != nil {
		t.Fatalf("%v: %s", err, stderr)
	}
	if g := resolved.NodeGroups[0]; g.Name != "small" || g.Image != "24.04" || g.Memory != "2Gi" || resolved.Budget.Memory == "" {
		t.Errorf("got %s", stdout)
	}
}

func TestConfigCheckKeepsProblemsAndWarningsOffStdout(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	for _, test := range []struct {
		file, stderr string
		code         int
	}{
		{"clustr: a\ncni: b", "Error: a.yaml: 2 problems:\n  line 1: clustr: ", exitFailure},
		{"{budget: {memory: 8Gi, disk: 1Ti}, kubeadm: {tokenFile: absent}}", "Warning: kubeadm.tokenFile: ", 0},
	} {
		if err := os.WriteFile("a.yaml", []byte(test.file), 0o600); err != nil {
			t.Fatal(err)
		}
		stdout, stderr, code := runHere(t, "--config", "a.yaml", "config", "check")
		if code != test.code || !strings.HasPrefix(stderr, test.stderr) || strings.HasPrefix(stdout, "cluster: dev\n") != (code == 0) {
			t.Errorf("%q gave %d, stdout %q, stderr %q", test.file, code, stdout, stderr)
		}
	}
}

func TestUpWarnsOfASidecarThatItDoesNotDeploy(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	const text = "{endpoints: {sidecar: true}, autoscaler: {deploy: false}, multipass: {command: ./absent}}"
	if err := os.WriteFile("c.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	// With no cluster to resume, start ends before it makes anything.
	if _, stderr, _ := runHere(t, "start", "--config", "c.yaml", "--state-dir", "state"); !strings.Contains(stderr, "Warning: endpoints.sidecar") {
		t.Errorf("got %s", stderr)
	}
}
