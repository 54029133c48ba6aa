//go:build unix

package sandbox

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/internal/tools/scenario/report"
	"multipass-autoscaler/test/must"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	t.Run("with the scenario in the autoscaler's place", func(t *testing.T) { runExamples(t, "") })
	t.Run("with the real autoscaler", func(t *testing.T) { runExamples(t, realAutoscaler(t)) })
}

func autoscalingExamples(t *testing.T) []string {
	files, err := filepath.Glob(example(t, "*.yaml"))
	must.Succeed(t, err)
	return slices.DeleteFunc(files, func(file string) bool { return filepath.Base(file) == "config.yaml" })
}

func runExamples(t *testing.T, autoscaler string) {
	t.Parallel()
	runs := [][]string{{example(t, "scheduling/scenario.yaml"), "--nodes", example(t, "scheduling/nodes.yaml"), "--pods", example(t, "scheduling/pods.yaml")}}
	for _, file := range autoscalingExamples(t) {
		if runs = append(runs, []string{file}); autoscaler == "" {
			runs[len(runs)-1] = []string{file, "--stand-in"}
		}
	}
	for _, args := range runs {
		t.Run(filepath.Base(args[0]), func(t *testing.T) {
			t.Parallel()
			cli := newCLI(t, "")
			cli.Env = append(cli.Env, sandbox.AutoscalerVariable+"="+cmp.Or(autoscaler, sandbox.NoAutoscaler))
			stdout := cli.Run(t, append([]string{"scenario", "run", "--sandbox", "--config", example(t, "config.yaml"), "-o", "json"}, args...)...)

			var result report.Result
			must.Succeed(t, json.Unmarshal([]byte(stdout), &result))
			if !result.Passed || slices.Contains(result.Real, "the cluster-autoscaler") != (autoscaler != "") {
				t.Errorf("the result is %s", stdout)
			}
		})
	}
}

func TestScenariosOnARunningCluster(t *testing.T) {
	t.Parallel()
	b := start(t, newCLI(t, generalPool))
	b.Run(t, "scale", "small", "1", "--wait")
	usersNode := b.nodes(t)[0].Name
	write := func(steps ...string) string {
		must.Succeed(t, os.WriteFile(filepath.Join(b.Dir, "s.yaml"), []byte("steps:\n- "+strings.Join(steps, "\n- ")), 0o600))
		return "s.yaml"
	}
	isAsBefore := func(t *testing.T) {
		t.Helper()
		faults, nodes := b.Settle(t).GetFaults(), b.nodes(t)
		if len(faults) > 0 || len(nodes) != 1 || nodes[0].Name != usersNode {
			t.Errorf("the faults are %v, and the nodes %v", faults, nodes)
		}
	}

	t.Run("the nodes that it added go again", func(t *testing.T) {
		b.Run(t, "scenario", "run", write("scale small to 2", "assert 2 small nodes are Ready within 2m"))
		isAsBefore(t)
	})
	t.Run("a failure is explained and reported", func(t *testing.T) {
		// No other launch may be under way: its success would clear the group's error.
		file := write("fault add small join", "scale small to 2", "assert group small is failing within 2m", "assert 2 small nodes")
		refuses(t, b.CLI, "group small is failing: joining", "scenario", "run", file, "--junit", "out/junit.xml", "--report", "out/report.html")
		for name, want := range map[string]string{"junit.xml": `tests="4" failures="1"`, "report.html": usersNode} {
			content, err := os.ReadFile(filepath.Join(b.Dir, "out", name))
			must.Succeed(t, err)
			must.Succeed(t, contains(string(content), want))
		}
		isAsBefore(t)
	})
	t.Run("Ctrl-C cleans up", func(t *testing.T) {
		file := write("create 2 medium nodes", "autoscaler adds 1 small node", "fault add small slow by 1h", "wait 1h")
		run := b.Start(t, "scenario", "run", file, "--stand-in", "--nodes", example(t, "scheduling/nodes.yaml"), "--kubeconfig", statedir.Kubeconfig(b.StateDir))
		sandboxtest.Eventually(t, func() error { return contains(run.Log(), "wait 1h") })
		if instances := b.Status(t).GetInstances(); len(instances) != 2 {
			t.Errorf("the provider takes fake nodes for its own: %v", instances)
		}
		if run.Interrupt() == nil {
			t.Error("an interrupted run succeeds")
		}
		isAsBefore(t)
	})
	t.Run("hold", func(t *testing.T) {
		hold := b.Start(t, "scenario", "hold", "--nodes", example(t, "scheduling/nodes.yaml"))
		b.Run(t, "scenario", "run", write("assert 2 medium nodes are Ready within 2m"))
		must.Succeed(t, hold.Interrupt())
		isAsBefore(t)
	})
	t.Run("an unknown group stops it before any step", func(t *testing.T) {
		refuses(t, b.CLI, `s.yaml:3: "scale smal to 1": expected one of the node groups small`, "scenario", "run", write("scale small to 0", "scale smal to 1"))
		isAsBefore(t)
	})
	t.Run("a node is preempted, and replaced once capacity is back", func(t *testing.T) {
		b.Run(t, "scenario", "run", "--stand-in", write("fault add small capacity", "fault add small preempt", "assert 0 small nodes within 2m",
			"autoscaler adds 1 small node", "assert group small is failing within 2m", "autoscaler removes 1 small node",
			"fault clear small", "autoscaler adds 1 small node", "assert 1 small node is Ready within 2m"))
	})
	t.Run("the ambient context is never used", func(t *testing.T) {
		other := newCLI(t, "")
		other.Env = append(other.Env, "KUBECONFIG="+statedir.Kubeconfig(b.StateDir))
		refuses(t, other, "your current context is never used", "scenario", "run", filepath.Join(b.Dir, write("assert 1 node")))
	})
}
