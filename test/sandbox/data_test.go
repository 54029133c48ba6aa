//go:build unix

package sandbox

import (
	"fmt"
	"strings"
	"testing"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

func (b *box) apply(t testing.TB, objects string) {
	t.Helper()
	b.shell(t, "kubectl apply -f "+writeFile(t, b.CLI, "objects.yaml", objects))
}

// deployment describes pods that run in one group. The rest of their spec comes last.
func deployment(name, group string, replicas int, cpu, rest string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {replicas: %[3]d, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s, np.class: %[1]s}}, spec: {nodeSelector: {pool: %[2]s}, containers: [{name: a, image: a, resources: {requests: {cpu: %[4]s}}}], %[5]s}}}}`,
		name, group, replicas, cpu, rest)
}

func (b *box) awaitRunning(t *testing.T, app string, count int) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		pods := b.shell(t, "kubectl get pods -l app="+app)
		if strings.Count(pods, "Running") != count {
			return fmt.Errorf("want %d of these to run:\n%s%s", count, pods, b.Run(t, "status"))
		}
		return nil
	})
}

func (b *box) namesIn(t *testing.T, group string) []string {
	t.Helper()
	return strings.Fields(b.shell(t, "kubectl get nodes -o jsonpath='{..metadata.name}' -l multipass-autoscaler.io/group="+group))
}

func pools(names ...string) string {
	var groups strings.Builder
	for _, name := range names {
		fmt.Fprintf(&groups, "- {name: %[1]s, labels: {pool: %[1]s}}\n", name)
	}
	return "listen: 127.0.0.1:0\nnodeGroups:\n" + groups.String()
}

func TestNoNodeThatWasNotNamedTakesDataWithIt(t *testing.T) {
	t.Parallel()
	b := start(t, newCLI(t, pools("scratch", "volume", "added")))
	const hostPath = "volumes: [{name: d, hostPath: {path: /data}}]"
	scenario := func(steps ...string) []string {
		return []string{"scenario", "run", "--stand-in", writeFile(t, b.CLI, "s.yaml", "steps:\n- "+strings.Join(steps, "\n- "))}
	}

	t.Run("scale, a fault and a scenario's steps", func(t *testing.T) {
		b.Run(t, "scale", "scratch", "1", "--wait")
		b.apply(t, deployment("scratch", "scratch", 1, "1m", "volumes: [{name: d, emptyDir: {}}]"))
		b.awaitRunning(t, "scratch", 1)
		for _, args := range [][]string{
			{"scale", "scratch", "0"}, {"fault", "add", "scratch", "preempt"}, scenario("scale scratch to 0"), scenario("autoscaler removes 1 scratch node"),
		} {
			refuses(t, b.CLI, "default/scratch-", args...)
		}
		b.Run(t, "scale", "scratch", "0", "--lose-data", "--wait")
	})
	t.Run("what a finished pod has left", func(t *testing.T) {
		b.Run(t, "scale", "scratch", "1", "--wait")
		b.apply(t, `{apiVersion: v1, kind: Pod, metadata: {name: done, labels: {np.runDuration: 1s}},
  spec: {nodeSelector: {pool: scratch}, restartPolicy: Never, containers: [{name: a, image: a}], `+hostPath+`}}`)
		b.shell(t, "kubectl wait pod/done --for jsonpath={.status.phase}=Succeeded --timeout 3m")
		refuses(t, b.CLI, "default/done", "scale", "scratch", "0")
	})
	t.Run("a volume with no pod", func(t *testing.T) {
		b.Run(t, "scale", "volume", "2", "--wait")
		names := b.namesIn(t, "volume")
		for i, name := range names {
			b.apply(t, fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv%d}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce],
  local: {path: /pv}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}}}`, i, name))
		}
		refuses(t, b.CLI, "volume pv", "scale", "volume", "1")
	})
	t.Run("a scenario's clean-up", func(t *testing.T) {
		b.apply(t, deployment("guest", "added", 1, "1m", hostPath))
		b.Run(t, scenario("scale added to 2", "assert 2 added nodes are Ready within 2m", "assert 1 guest pod is Running within 2m")...)
		b.Settle(t)
		if left := b.namesIn(t, "added"); len(left) != 1 {
			t.Errorf("the nodes are %v", left)
		}
		b.awaitRunning(t, "guest", 1)
	})
	t.Run("a scenario's ReplicaSet adopts no pod", func(t *testing.T) {
		b.shell(t, "kubectl run mine --image x --labels app=web")
		writeFile(t, b.CLI, "rs.yaml", sample(t, "rs.yaml"))
		b.Run(t, scenario("create 1 instance of rs.yaml", "assert 2 web pods are Running within 2m")...)
		if owners := b.shell(t, "kubectl get pod mine -o jsonpath='{.metadata.ownerReferences}{.metadata.deletionTimestamp}'"); owners != "" {
			t.Errorf("the user's pod has %s", owners)
		}
	})
	t.Run("a scenario's namespace stays for what the user puts there", func(t *testing.T) {
		run := b.Start(t, append(scenario("assert 1 pod within 2m"), "-n", "shared")...)
		sandboxtest.Eventually(t, func() error { return contains(b.shell(t, "kubectl get serviceaccounts -A"), "shared") })
		b.shell(t, "kubectl -n shared run mine --image x")
		sandboxtest.Eventually(t, func() error { return contains(run.Log(), "The namespace shared stays") })
	})
	t.Run("a scenario's text cannot steer the terminal", func(t *testing.T) {
		output, _ := b.Command(t.Context(), "scenario", "run", writeFile(t, b.CLI, "e.yaml", `{name: "\e[2J", steps: ["assert 1 \e[31m pods"]}`)).CombinedOutput()
		if must.Succeed(t, contains(string(output), "assert 1")); strings.Contains(string(output), "\x1b") {
			t.Errorf("got %q", output)
		}
	})
}
