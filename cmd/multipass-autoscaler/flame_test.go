package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/tools/flame"
)

func writeNamedKubeconfig(t *testing.T, path, name string) string {
	t.Helper()
	const text = `current-context: c
clusters: [{name: c, cluster: {server: "https://%s.invalid"}}]
contexts: [{name: c, context: {cluster: c, namespace: shop}}]`
	if err := statedir.WriteFile(path, fmt.Appendf(nil, text, name)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFlameChoosesItsCluster(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("XDG_STATE_HOME", dir)
	stateDir, err := statedir.Cluster("dev")
	if err != nil {
		t.Fatal(err)
	}
	writeNamedKubeconfig(t, statedir.Kubeconfig(stateDir), "own")
	ambient, named := writeNamedKubeconfig(t, filepath.Join(dir, "a"), "ambient"), writeNamedKubeconfig(t, filepath.Join(dir, "n"), "named")

	for _, test := range []struct {
		environment, defaultNamespace string
		args                          []string
		want                          string
	}{
		{"", "", nil, "own/shop"},
		{ambient, "", nil, "ambient/shop"},
		{ambient, "", []string{"--state-dir", stateDir, "-n", "jobs"}, "own/jobs"},
		{ambient, "", []string{"--state-dir", stateDir, "--kubeconfig", named}, "named/shop"},
		{ambient, "default", []string{"--server", "https://flag.invalid"}, "flag/default"},
	} {
		t.Setenv("KUBECONFIG", test.environment)
		cmd := &cobra.Command{}
		cluster := flameCluster{globals: addGlobalFlags(cmd), preferOwn: true, defaultNamespace: test.defaultNamespace}
		cluster.bind(cmd.Flags())
		if err := cmd.ParseFlags(test.args); err != nil {
			t.Fatal(err)
		}
		var options flame.Options
		if _, err := cluster.connect(t.Context(), &options); err != nil {
			t.Fatal(err)
		}
		if got := strings.NewReplacer("https://", "", ".invalid", "/"+options.Namespace).Replace(options.Cluster.Host); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestPyflameHasThePluginsDefaults(t *testing.T) {
	for _, program := range []string{filepath.Join("bin", "kubectl-pyflame"), "kubectl-pyflame.EXE"} {
		cmd := commandFor(program)
		for flag, want := range map[string]string{"n": "default", "s": "1", "r": "0.01", "p": "", "m": "", "i": ""} {
			if got := cmd.Flags().ShorthandLookup(flag); got == nil || got.DefValue != want {
				t.Errorf("%s -%s: got %+v", program, flag, got)
			}
		}
		var help strings.Builder
		cmd.SetOut(&help)
		if code := execute(t.Context(), cmd, []string{}); code != 0 || !strings.Contains(help.String(), "kubectl pyflame -p POD") {
			t.Errorf("no arguments gave %d: %s", code, &help)
		}
	}
}

func TestFlameOutputIsTheFormatOrElseTheFile(t *testing.T) {
	for _, test := range []struct {
		line, file string
		format     outputFormat
	}{
		{"--output json", "", outputJSON},
		{"--output graph.json", "graph.json", outputText},
		{"--output - -o json", "-", outputJSON},
		{"--report json --output graph", "graph", outputJSON},
		{"--file json", "json", outputText},
	} {
		f := &flameCommand{}
		if err := f.bind(&cobra.Command{}).ParseFlags(strings.Fields(test.line)); err != nil {
			t.Fatal(err)
		}
		if f.file != test.file || f.report.outputFormat != test.format {
			t.Errorf("%s gave the file %q and the format %s", test.line, f.file, f.report.outputFormat)
		}
	}
}

func TestInspectionRefusesBadCommandLinesBeforeItConnects(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"flame":                               "missing -p POD",
		"flame -p a -r 100":                   "such as 0.01 for 100 a second",
		"flame -p a -s 2h":                    "-s is 7200",
		"flame -p a -s soon":                  "use a number of seconds",
		"flame -p a -o a.svg":                 "name the file with --file",
		"flame -p a -s 0":                     "from 1 to 3600",
		"flame -p a --file missing/a.svg":     "name another file with --file",
		"flame -p a --output missing/a.svg":   "name another file with --file",
		"operation install --state-dir none":  "name the cluster with the config's key kubeconfig",
		"operation run":                       "missing NAME",
		"operation run a path":                `"path" is not KEY=VALUE`,
		"operation run a k=1 k=2":             `the key "k" is given twice`,
		"operation run a --node=":             "--node is empty",
		"operation run a --group=":            "--group is empty",
		"operation run a --all --group small": "none of the others can be",
	} {
		if _, stderr, code := runHere(t, strings.Fields(line)...); code == 0 || !strings.Contains(stderr, want) {
			t.Errorf("%s gave %d: %s", line, code, stderr)
		}
	}
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
