//go:build unix

package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

// breakage changes one text in one file of the examples, which should make a scenario fail and say why.
type breakage struct {
	scenario       string
	file, old, new string
	want           []string
}

func (c breakage) run(t *testing.T, autoscaler string, flags ...string) {
	cli := newCLI(t, "")
	cli.Env = append(cli.Env, sandbox.AutoscalerVariable+"="+cmp.Or(autoscaler, sandbox.NoAutoscaler))
	must.Succeed(t, os.CopyFS(cli.Dir, os.DirFS(example(t, "."))))
	writeFile(t, cli, "priorities.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system},
  data: {priorities: "{9: [premium, on-demand], 1: ['.*']}"}}`)
	rewrite(t, cli, c.file, c.old, c.new)
	// What is never going to happen need not be waited for as long.
	script, err := os.ReadFile(filepath.Join(cli.Dir, c.scenario))
	must.Succeed(t, err)
	writeFile(t, cli, c.scenario, regexp.MustCompile(`within \dm`).ReplaceAllString(string(script), "within 30s"))

	_, err = cli.Try(t, append([]string{"scenario", "run", c.scenario, "--sandbox", "--config", "config.yaml"}, flags...)...)
	for _, want := range c.want {
		must.Succeed(t, contains(fmt.Sprint(err), want))
	}
}

func rewrite(t *testing.T, cli *testbed.CLI, file, old, replacement string) {
	text, err := os.ReadFile(filepath.Join(cli.Dir, file))
	must.Succeed(t, err)
	must.Succeed(t, contains(string(text), old))
	writeFile(t, cli, file, strings.Replace(string(text), old, replacement, 1))
}

func TestEachExampleFailsWhenWhatItChecksIsBroken(t *testing.T) {
	t.Parallel()
	const byPrice, byPriority = "autoscaler:\n  flags:\n    expander: price", "manifests: [priorities.yaml]\nautoscaler:\n  flags:\n    expander: priority"
	for name, c := range map[string]breakage{
		"no scale-down": {"demo.yaml", "config.yaml", "expander: price", "expander: price\n    scale-down-enabled: false", []string{`"assert 1 small node`, "[scale-down-off]"}},
		"no scale-up":   {"demo.yaml", "config.yaml", "expander: price", "expander: price\n    max-nodes-total: 2", []string{`"assert 3 small nodes`, "--max-nodes-total allows 2"}},
		"the expander":  {"price.yaml", "config.yaml", byPrice, byPriority, []string{"grew group premium", "--expander=priority"}},
		"the order":     {"spot-fallback.yaml", "config.yaml", byPrice, byPriority, []string{"found no launch that has failed", "grew group on-demand"}},
		"the fallback":  {"spot-fallback.yaml", "config.yaml", "pricePerHour: 0.10\n  labels: {pool: workers}", "labels: {pool: other}", []string{"group on-demand: the pod's nodeSelector", "[back-off"}},
		"the budget":    {"disruption-budget.yaml", "manifests/budget.yaml", "maxUnavailable: 0", "maxUnavailable: 1", []string{"assert why gives disruption-budget", "found that it gives"}},
		"the taint":     {"taints.yaml", "config.yaml", `taints: ["dedicated=batch:NoSchedule"]`, "", []string{"assert why gives taint", "grew group batch"}},
		"the notice":    {"spot-interruption.yaml", "spot-interruption.yaml", " with 2m notice", "", []string{"2 on a dead node"}},
		"the drain":     {"spot-interruption.yaml", "manifests/workers.yaml", "minAvailable: 1", "minAvailable: 0", []string{"assert deployment workers has at least 1 ready replica"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.run(t, realAutoscaler(t))
		})
	}
	t.Run("the nodes' size", func(t *testing.T) {
		t.Parallel()
		c := breakage{"scheduling/scenario.yaml", "scheduling/nodes.yaml", "allocatable: {cpu: 4", "allocatable: {cpu: 3", []string{"3 Pending", "Insufficient cpu"}}
		c.run(t, "", "--nodes", "scheduling/nodes.yaml", "--pods", "scheduling/pods.yaml")
	})
}

func TestNoExamplePassesWithoutItsAutoscaler(t *testing.T) {
	t.Parallel()
	b := start(t, newCLI(t, sampleAt(t, example(t, "config.yaml"))+"listen: 127.0.0.1:0\n"))
	for _, file := range autoscalingExamples(t) {
		refuses(t, b.CLI, "no autoscaler is calling the provider", "scenario", "run", file)
	}
}

func TestAnAutoscalerThatFreezesFailsTheRun(t *testing.T) {
	t.Parallel()
	cli := newCLI(t, pools("small"))
	cli.Env = append(cli.Env, sandbox.AutoscalerVariable+"="+noteProcess(t, cli.Dir))
	b := start(t, cli)
	b.shell(t, "kill -STOP $(cat autoscaler.pid)")
	defer b.shell(t, "kill -CONT $(cat autoscaler.pid)")
	refuses(t, cli, "the autoscaler has stopped calling", "scenario", "run", writeFile(t, cli, "s.yaml", "steps: [assert 0 small nodes for 1s]"))
}

func TestAGreenScenarioMeansSomething(t *testing.T) {
	t.Parallel()
	b := start(t, newCLI(t, pools("spot", "small")+"- {name: zonal, labels: {pool: zonal, topology.kubernetes.io/zone: east}}"))
	const web = "\npodClasses: [{name: web, spec: {containers: [{name: a, image: a}]}}]"
	scenario := func(steps ...string) []string {
		return []string{"scenario", "run", writeFile(t, b.CLI, "s.yaml", "steps:\n- "+strings.Join(steps, "\n- ")+web)}
	}
	writeFile(t, b.CLI, "pair.yaml", deployment("pair", "spot", 2, "100m", "")+`
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: pair}, spec: {minAvailable: 1, selector: {matchLabels: {app: pair}}}}`)

	t.Run("the pods of a lost node do not count", func(t *testing.T) {
		refuses(t, b.CLI, "found 2 on a dead node", scenario("scale spot to 1", "create 2 web pods", "assert 2 web pods are Running within 1m",
			"fault add spot preempt", "assert 2 web pods are Running")...)
	})
	t.Run("a notice drains within the budget, and then runs out", func(t *testing.T) {
		b.Run(t, scenario("scale spot to 1", "apply pair.yaml", "assert deployment pair has 2 ready replicas within 1m",
			"fault add spot preempt the node of a pair pod with 15s notice", "assert 1 pair eviction within 1m",
			"assert why gives disruption-budget for 1 spot node within 1m", "assert event Preempted within 1m saying within 15s",
			"assert 0 spot nodes within 1m", "assert 1 eviction", "assert deployment pair has 0 ready replicas")...)
	})
	t.Run("a preemption names its node", func(t *testing.T) {
		b.Run(t, "scale", "zonal", "3", "--wait")
		names := b.namesIn(t, "zonal")
		refuses(t, b.CLI, "must be a running node of group spot", "fault", "add", "spot", "preempt", "--node", names[1])
		b.Run(t, scenario("fault add zonal preempt node "+names[1], "create 1 web pod", "assert 1 web pod is Ready in group zonal in zone east within 1m",
			"assert 0 web pods in group spot", "assert 2 nodes in zone east")...)
		if left := b.namesIn(t, "zonal"); len(left) != 2 || left[0] != names[0] || left[1] != names[2] {
			t.Errorf("of %v, %v are left", names, left)
		}
		refuses(t, b.CLI, `the zone "eats" here; did you mean "east"`, scenario("assert 0 pods in zone eats")...)
	})
	t.Run("a Deployment's replicas are its own", func(t *testing.T) {
		writeFile(t, b.CLI, "twin.yaml", deployment("twin", "zonal", 0, "1m", ""))
		refuses(t, b.CLI, `twin has 2 ready replicas": found none`, scenario("scale zonal to 2", "create 2 instances of twin.yaml", "scale deployment twin-1 to 2",
			"assert deployment twin-1 has 2 ready replicas within 1m", "assert deployment twin has 2 ready replicas")...)
	})
	t.Run("a preemption that takes nothing", func(t *testing.T) {
		refuses(t, b.CLI, "has found no node to take", scenario("fault add small preempt", "assert group small has size 0")...)
	})
	t.Run("an old failure does not hold", func(t *testing.T) {
		fail := []string{"fault add small capacity", "scale small to 1", "assert group small is failing within 1m"}
		refuses(t, b.CLI, "found no launch that has failed", scenario(append(fail, "fault clear small", "assert group small is failing")...)...)
		_, err := b.Try(t, scenario("assert group small is failing")...)
		if must.Succeed(t, contains(fmt.Sprint(err), "found no launch")); strings.Contains(err.Error(), "out of capacity") {
			t.Errorf("the old error is given as a cause: %v", err)
		}
	})
	t.Run("a killed run is undone", func(t *testing.T) {
		b.Settle(t)
		b.apply(t, deployment("shop", "none", 3, "1m", ""))
		state := func() string {
			return b.shell(t, "kubectl get nodes,configmaps -o name; kubectl get deployment shop -o jsonpath={.spec.replicas}; kubectl get pods -A -l '!app' -o name") + b.Run(t, "fault", "list")
		}
		before := state()
		writeFile(t, b.CLI, "m0.yaml", sample(t, "scenario/m0.yaml"))
		run := b.Start(t, "scenario", "run", writeFile(t, b.CLI, "killed.yaml", strings.Replace(sample(t, "scenario/killed.yaml"), "- wait 60s", "- scale spot to 1\n- wait 1h", 1)))
		sandboxtest.Eventually(t, func() error { return contains(run.Log(), "wait 1h") })
		must.Succeed(t, contains(b.Run(t, "scenario", "clean"), "nothing to clean"))
		run.Kill()
		must.Succeed(t, contains(b.Run(t, "scenario", "clean"), "Undid the run of "))
		if b.Settle(t); state() != before {
			t.Errorf("it was\n%s\nand is\n%s", before, state())
		}
		must.Succeed(t, contains(b.Run(t, "scenario", "clean"), "nothing to clean"))
	})
}

func TestAThrowawaySandbox(t *testing.T) {
	t.Parallel()
	newUser := func(t *testing.T, config string) *testbed.CLI {
		t.Parallel()
		cli := newCLI(t, config)
		cli.Env = append(cli.Env, "TMPDIR="+cli.Dir)
		return cli
	}
	t.Run("has the config's manifests, and keeps its logs in the state directory", func(t *testing.T) {
		cli := newUser(t, "manifests: [mine.yaml]")
		writeFile(t, cli, "mine.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: mine, namespace: kube-system}}")
		file := writeFile(t, cli, "s.yaml", `steps: ["patch cm mine in kube-system with {data: {a: b}}", assert 1 pod]`)
		refuses(t, cli, `"assert 1 pod": found none`, "scenario", "run", file, "--sandbox")
		_, err := os.Stat(filepath.Join(cli.StateDir, "sandbox-control-plane", "kube-scheduler.log"))
		must.Succeed(t, err)
	})
	t.Run("keeps the logs of a failure, and nothing of a success", func(t *testing.T) {
		cli := newUser(t, "")
		for step, want := range map[string]int{"assert 0 pods": 0, "assert 1 pod": 1} {
			output, _ := cli.BareCommand(context.Background(), "scenario", "run", writeFile(t, cli, "s.yaml", "steps: ["+step+"]"), "--sandbox").CombinedOutput()
			logs, _ := filepath.Glob(filepath.Join(cli.Dir, "*-sandbox-*", "*", "kube-scheduler.log"))
			if len(logs) != want || want == 1 && !strings.Contains(string(output), filepath.Dir(logs[0])) {
				t.Errorf("%s has left %v, and printed:\n%s", step, logs, output)
			}
			cli.Run(t, "scenario", "clean")
		}
	})
	t.Run("that cannot start is a failure in JUnit", func(t *testing.T) {
		cli := newUser(t, "autoscaler: {flags: {expander: nonsense}}")
		refuses(t, cli, "is not a list of expanders", "scenario", "run", writeFile(t, cli, "s.yaml", "steps: [wait 0s]"), "--sandbox", "--junit", "junit.xml")
		must.Succeed(t, contains(sampleAt(t, filepath.Join(cli.Dir, "junit.xml")), `errors="1"`))
	})
	t.Run("that was killed is cleaned away", func(t *testing.T) {
		cli := newUser(t, "")
		run := testbed.Start(t, cli.BareCommand(context.Background(), "scenario", "run", writeFile(t, cli, "s.yaml", "steps: [wait 1h]"), "--sandbox"))
		sandboxtest.Eventually(t, func() error { return contains(run.Log(), "wait 1h") })
		must.Succeed(t, contains(cli.Run(t, "scenario", "clean"), "nothing to clean"))
		run.Kill()
		sandboxtest.Eventually(t, func() error {
			_, err := cli.Try(t, "scenario", "clean")
			if left, _ := filepath.Glob(filepath.Join(cli.Dir, "*-sandbox-*")); len(left) > 0 {
				return fmt.Errorf("%v is left: %w", left, err)
			}
			return err
		})
	})
}
