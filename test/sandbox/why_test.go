//go:build unix

package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/test/must"
)

// hasty has the autoscaler act within a few of its loops, so that doing nothing for some more means something.
const (
	hasty = "scan-interval: 500ms, scale-down-unneeded-time: 1s, unremovable-node-recheck-timeout: 500ms, " +
		"initial-node-group-backoff-duration: 20s, max-node-group-backoff-duration: 20s"
	noCoolDown = ", scale-down-delay-after-add: 0s"
	idleLoops  = 10
)

// trial is one cause. Its name is also that of its group, its Deployment and its pool, and stands for NAME in its texts.
type trial struct {
	name, cause, says string
	// group and pod are the rest of the group's config and of the pod's spec.
	group, pod string
	// container is the start of its container.
	cpu, container string
	// before and cure are shell commands. With no cure, it is time that removes the cause.
	before, cure string
}

func (c trial) fill(text string) string { return strings.ReplaceAll(text, "NAME", c.name) }

func configFor(trials []trial, rest string) string {
	config := "listen: 127.0.0.1:0\nnodeGroups:\n"
	for _, c := range trials {
		config += c.fill("- {name: NAME, labels: {pool: NAME, topology.kubernetes.io/zone: NAME}, " + c.group + "}\n")
	}
	return config + rest
}

// sh runs commands in which `ma` is the program, and `give` applies the object that follows it.
func (b *box) sh(t *testing.T, c trial, commands string) {
	t.Helper()
	binary, _ := program()
	b.shell(t, fmt.Sprintf(`ma() { %q --state-dir %q "$@"; }; give() { echo "$1" | kubectl apply -f -; }; %s`, binary, b.StateDir, c.fill(commands)))
}

func (b *box) awaitLoops(t *testing.T, count int) {
	t.Helper()
	seen := map[string]bool{}
	sandboxtest.Eventually(t, func() error {
		if seen[b.Status(t).GetLastRefresh().String()] = true; len(seen) <= count {
			return fmt.Errorf("the autoscaler has made %d loops", len(seen))
		}
		return nil
	})
}

// awaitCause waits until the trial's cause is the only one that `why` gives.
func (b *box) awaitCause(t *testing.T, c trial, object ...string) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		var response adminpb.WhyResponse
		must.Succeed(t, protojson.Unmarshal([]byte(b.Run(t, slices.Concat([]string{"why", "-o", "json"}, object)...)), &response))
		var causes []string
		var text string
		for _, reason := range response.GetAnswers()[0].GetReasons() {
			if (reason.GetGroup() == "" || reason.GetGroup() == c.name) && reason.GetCause() != "fits" {
				causes, text = append(causes, reason.GetCause()), text+reason.GetText()
				if reason.GetRemedy() == "" {
					t.Fatalf("nothing would change %v", reason)
				}
			}
		}
		if !slices.Equal(slices.Compact(causes), []string{c.cause}) {
			return fmt.Errorf("want only %s:\n%s", c.cause, b.Run(t, append([]string{"why"}, object...)...))
		}
		return contains(text, c.fill(c.says))
	})
}

func (b *box) podOf(t *testing.T, c trial, field string) (value string) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		values := strings.Fields(b.shell(t, "kubectl get pods -A -l app="+c.name+" -o jsonpath='{.items[*]."+field+"}'"))
		if len(values) == 0 {
			return fmt.Errorf("no pod has %s", field)
		}
		value = values[0]
		return nil
	})
	return value
}

// provePod sees the autoscaler add no node, `why` name the cause, and the pod run once only that is removed.
func (b *box) provePod(t *testing.T, c trial) {
	b.sh(t, c, c.before)
	b.sh(t, c, "give '"+strings.Replace(deployment(c.name, c.name, 1, cmp.Or(c.cpu, "1500m"), c.pod), "image: a", c.container+"image: a", 1)+"'")
	pod := "pod/" + b.podOf(t, c, "metadata.name")
	b.awaitCause(t, c, pod)
	if c.cure != "" && c.cause != "not-calling" && c.cause != "unhealthy" {
		b.awaitLoops(t, idleLoops)
		b.awaitCause(t, c, pod)
	}
	b.sh(t, c, c.cure)
	b.awaitRunning(t, c.name, 1)
}

const (
	daemonSet = `give '{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: NAME}, spec: {selector: {matchLabels: {daemon: NAME}},
  template: {metadata: {labels: {daemon: NAME}}, spec: {nodeSelector: {pool: NAME}, containers: [{name: a, image: a, %s}]}}}}'`
	claimed = "volumes: [{name: d, persistentVolumeClaim: {claimName: NAME}}]"
	volume  = `give '{apiVersion: v1, kind: PersistentVolume, metadata: {name: NAME-%[1]s}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce],
  storageClassName: "%[2]s", nfs: {server: a, path: /NAME}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [%[1]s]}]}]}}}}';`
	claim = `give '{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: NAME}, spec: {accessModes: [ReadWriteOnce],
  resources: {requests: {storage: 1Gi}}, storageClassName: NAME}}';`
)

func patch(spec string) string {
	return "kubectl patch deployment NAME -p 'spec: {template: {spec: " + spec + "}}'"
}

// neighbour is a pod with a label of its own, which fills a node of the trial's group.
const neighbour = `give '{apiVersion: v1, kind: Pod, metadata: {name: beside-NAME, labels: {beside: NAME}}, spec: {nodeSelector: {pool: NAME},
  containers: [{name: a, image: a, resources: {requests: {cpu: 1500m}}}]}}'; kubectl wait pod/beside-NAME --for condition=Ready --timeout 3m;`

func affinity(kind string) string {
	return "affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {beside: NAME}}}]}}"
}

func podTrials() []trial {
	return []trial{
		{name: "cpu", cause: "too-small", says: "by 500m cpu", cpu: "2500m", cure: "kubectl set resources deployment NAME --requests cpu=2"},
		{name: "overhead", cause: "too-small", says: "by 100m cpu", before: fmt.Sprintf(daemonSet, "resources: {requests: {cpu: 600m}}"), cure: "kubectl delete daemonset NAME"},
		{
			name: "taint", cause: "taint", says: "only=us:NoSchedule", group: `taints: ["only=us:NoSchedule"]`,
			cure: patch("{tolerations: [{key: only, operator: Exists}]}"),
		},
		{
			name: "label", cause: "selector", says: "disk In ssd (the node has no such label)", cure: patch("{affinity: null}"),
			pod: "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: In, values: [ssd]}]}]}}}",
		},
		{name: "claim", cause: "volume", says: "the claim NAME does not exist", pod: claimed, cure: fmt.Sprintf(volume, "NAME", "NAME") + claim},
		{
			name: "bound", cause: "volume", says: "needs pool In elsewhere", pod: claimed, before: fmt.Sprintf(volume, "elsewhere", "NAME") + claim,
			cure: "kubectl delete pvc NAME;" + fmt.Sprintf(volume, "NAME", "NAME") + claim,
		},
		{
			name: "class", cause: "volume", says: "has no volume for the claim", pod: claimed, cure: fmt.Sprintf(volume, "NAME", "NAME"),
			before: "give '{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: NAME}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}';" + claim,
		},
		{
			name: "spread", cause: "spread", says: "maxSkew is 1", before: neighbour + "kubectl label pod beside-NAME np.class=NAME",
			pod:  "topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, minDomains: 2, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {np.class: NAME}}}]",
			cure: "kubectl label pod beside-NAME np.class-",
		},
		{name: "near", cause: "affinity", says: "needs a pod with beside=NAME", pod: affinity("podAffinity"), cure: neighbour},
		{name: "apart", cause: "affinity", says: "anti-affinity", pod: affinity("podAntiAffinity"), before: neighbour, cure: "kubectl label pod beside-NAME beside-"},
		{
			name: "port", cause: "host-port", says: "host port 80", cure: "kubectl delete daemonset NAME",
			before: fmt.Sprintf(daemonSet, "ports: [{containerPort: 80, hostPort: 80}]"), container: "ports: [{containerPort: 80, hostPort: 80}], ",
		},
		{name: "full", cause: "max", says: "max of 1 node", group: "max: 1", before: neighbour + "ma node stop $(kubectl get nodes -l pool=NAME -o jsonpath={..metadata.name})",
			cure: "ma node delete --force $(kubectl get nodes -l pool=NAME -o jsonpath={..metadata.name})"},
		{name: "dry", cause: "back-off", says: "more, after: the group is out of capacity", before: "ma fault add NAME capacity", cure: "ma fault clear NAME"},
		{name: "slow", cause: "coming", says: "delayed by 40s", before: "ma fault add NAME slow --delay 40s"},
		{
			name: "lowly", cause: "priority", says: "priority of -20", pod: "priorityClassName: NAME", before: "kubectl create priorityclass NAME --value -20",
			cure: patch("{priorityClassName: null}"),
		},
		{name: "gate", cause: "gated", says: "example.org/quota", pod: "schedulingGates: [{name: example.org/quota}]", cure: patch("{schedulingGates: null}")},
		{name: "foreign", cause: "unscheduled", says: "the scheduler mine", pod: "schedulerName: mine", cure: patch("{schedulerName: default-scheduler}")},
	}
}

func TestWhyNamesWhatKeepsAPodFromItsNode(t *testing.T) {
	t.Parallel()
	b := startWithAutoscaler(t, configFor(podTrials(), "autoscaler: {flags: {"+hasty+"}}"))
	sideBySide(t, podTrials(), b.provePod)
}

// TestWhyNamesWhatHoldsForEveryGroup needs a sandbox for each cause.
func TestWhyNamesWhatHoldsForEveryGroup(t *testing.T) {
	t.Parallel()
	const other = "- {name: other, min: 0, cpus: 2, memory: 2Gi}\n"
	flags := func(more string) string {
		return other + "autoscaler: {flags: {scan-interval: 500ms, scale-down-enabled: false, " + more + "}}\n"
	}
	const take, free = "ma scale other 1 --wait", "ma scale other 0 --wait"
	for config, c := range map[string]trial{
		flags("max-nodes-total: 1"):          {name: "nodes", cause: "total-limit", says: "--max-nodes-total allows 1", before: take, cure: free},
		flags(`cores-total: "0:3"`):          {name: "cores", cause: "total-limit", says: "4 cores", before: take, cure: free},
		flags(`memory-total: "0:3"`):         {name: "memory", cause: "total-limit", says: "4 GiB", before: take, cure: free},
		flags("new-pod-scale-up-delay: 40s"): {name: "young", cause: "too-new", says: "until it is 40s old"},
		flags("scale-up-from-zero: false"):   {name: "empty", cause: "unhealthy", says: "no nodes", cure: take},
		flags("initial-node-group-backoff-duration: 5s, max-node-group-backoff-duration: 5s") + "budget: {memory: 3Gi}": {
			name: "budget", cause: "over-budget", says: "memory", before: take, cure: free,
		},
		flags(""): {name: "frozen", cause: "not-calling", says: "has not called for", before: "kill -STOP $(cat autoscaler.pid)", cure: "kill -CONT $(cat autoscaler.pid)"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			cli := newCLI(t, configFor([]trial{c}, config))
			cli.Env = append(cli.Env, sandbox.AutoscalerVariable+"="+noteProcess(t, cli.Dir))
			start(t, cli).provePod(t, c)
		})
	}
}

// noteProcess returns a program that is the real autoscaler, and leaves its ID in autoscaler.pid.
func noteProcess(t *testing.T, dir string) string {
	script := fmt.Sprintf("#!/bin/sh\necho $$ >%q/autoscaler.pid\nexec %q \"$@\"\n", dir, realAutoscaler(t))
	must.Succeed(t, os.WriteFile(dir+"/autoscaler", []byte(script), 0o700))
	return dir + "/autoscaler"
}

// proveNode sees the autoscaler keep a node, `why` name the cause, and the node go once only that is removed.
// The pod may move to the refuge as soon as that has its label.
func (b *box) proveNode(t *testing.T, c trial) {
	spec := strings.Replace(deployment(c.name, c.name, 1, cmp.Or(c.cpu, "100m"), c.pod), "nodeSelector: {pool: "+c.name+"}",
		`affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
  {matchExpressions: [{key: pool, operator: In, values: [NAME]}]}, {matchExpressions: [{key: takes-NAME, operator: Exists}]}]}}}`, 1)
	namespace := "default"
	if c.cause == "kube-system" {
		namespace = c.cause
	}
	b.sh(t, c, "echo '"+spec+"' | kubectl apply -n "+namespace+" -f -")
	node := b.podOf(t, c, "spec.nodeName")
	commands := func(text string) string { return "NODE=" + node + "; " + text }
	b.sh(t, c, commands(c.before))
	if c.cause != "nowhere-to-move" {
		b.sh(t, c, welcome)
	}
	b.awaitCause(t, c, "node", node)
	if c.cure != "" {
		b.awaitLoops(t, idleLoops)
		b.awaitCause(t, c, "node", node)
		sandboxtest.Eventually(t, func() error { return contains(b.Run(t, "status"), c.fill(c.says)) })
	}
	b.sh(t, c, commands(c.cure))
	sandboxtest.Eventually(t, func() error {
		answer, err := b.Try(t, "why", "node", node)
		return contains(fmt.Sprint(answer, err), "the cluster has no node")
	})
}

const (
	refuge   = "- {name: refuge, min: 1, max: 1, cpus: 32, memory: 64Gi, labels: {pool: refuge}}\n"
	welcome  = "kubectl label nodes -l pool=refuge takes-NAME=yes"
	annotate = "kubectl annotate pods -l app=NAME cluster-autoscaler.kubernetes.io/"
	ownedBy  = `kubectl delete deployment NAME --cascade=orphan; kubectl delete replicaset -l app=NAME --cascade=orphan;`
)

func nodeTrials() []trial {
	return []trial{
		{name: "budget", cause: "disruption-budget", says: "PodDisruptionBudget keep-NAME", before: "kubectl create pdb keep-NAME --selector app=NAME --min-available 1", cure: "kubectl delete pdb keep-NAME"},
		{name: "data", cause: "local-data", says: "its volume scratch", pod: "volumes: [{name: scratch, emptyDir: {}}]", cure: annotate + "safe-to-evict-local-volumes=scratch"},
		{name: "bare", cause: "no-controller", says: "has no controller", before: ownedBy, cure: annotate + "safe-to-evict=true"},
		{name: "system", cause: "kube-system", says: "is in kube-system", cure: "kubectl -n kube-system create pdb NAME --selector app=NAME --max-unavailable 1"},
		{name: "unsafe", cause: "annotation", says: "safe-to-evict=false", before: annotate + "safe-to-evict=false", cure: annotate + "safe-to-evict-"},
		{
			name: "kept", cause: "annotation", says: "scale-down-disabled", before: "kubectl annotate node $NODE cluster-autoscaler.kubernetes.io/scale-down-disabled=true",
			cure: "kubectl annotate node $NODE cluster-autoscaler.kubernetes.io/scale-down-disabled-",
		},
		{name: "stuck", cause: "nowhere-to-move", says: "fits on no other node", cure: welcome},
		{name: "busy", cause: "utilization", says: "60% of its cpu", cpu: "1200m", cure: "kubectl set resources deployment NAME --requests cpu=900m"},
		{name: "strict", cause: "utilization", says: "the threshold is 2%", group: "autoscaling: {scaleDownUtilizationThreshold: 0.02}", cure: "kubectl delete deployment NAME"},
		{name: "waits", cause: "countdown", says: "can go in", group: "autoscaling: {scaleDownUnneededTime: 45s}"},
		{
			name: "least", cause: "min", says: "min of 1 node", group: "min: 1",
			cure: `ma fault add NAME slow --delay 1h; ma scale NAME 2`,
		},
	}
}

func TestWhyNamesWhatHoldsANode(t *testing.T) {
	t.Parallel()
	b := startWithAutoscaler(t, configFor(nodeTrials(), refuge+"autoscaler: {flags: {"+hasty+noCoolDown+"}}"))
	b.Settle(t)
	sideBySide(t, nodeTrials(), b.proveNode)
}

func TestWhyNamesTheFlagThatHoldsANode(t *testing.T) {
	t.Parallel()
	for flags, c := range map[string]trial{
		", scale-down-delay-after-add: 45s":   {name: "cooling", cause: "cool-down", says: "as it added one"},
		noCoolDown + ", min-replica-count: 2": {name: "few", cause: "few-replicas", says: "one of 1 replica", cure: "kubectl scale deployment NAME --replicas 2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			b := startWithAutoscaler(t, configFor([]trial{c}, refuge+"autoscaler: {flags: {"+hasty+flags+"}}"))
			b.Settle(t)
			b.proveNode(t, c)
		})
	}
}

// sideBySide runs all the trials at once, as each mostly waits. t.Parallel would run one for each core.
func sideBySide(t *testing.T, trials []trial, prove func(*testing.T, trial)) {
	var all sync.WaitGroup
	for _, c := range trials {
		all.Go(func() { t.Run(c.name, func(t *testing.T) { prove(t, c) }) })
	}
	all.Wait()
}

func TestWhyWithNoAutoscaler(t *testing.T) {
	t.Parallel()
	b := start(t, newCLI(t, pools("small")))
	must.Succeed(t, contains(b.Run(t, "why"), "No pod waits for a node, and there is no node."))
	b.apply(t, deployment("big", "small", 2, "3", ""))
	sandboxtest.Eventually(t, func() error { return contains(b.Run(t, "status"), "and 1 more  no autoscaler has called") })
	answer := b.Run(t, "why", "pods")
	for _, want := range []string{"Pods default/big-", "[not-calling]", "group small: it is too small by 1 cpu", "[too-small, inferred]", "What would change it:"} {
		must.Succeed(t, contains(answer, want))
	}
	must.Succeed(t, contains(b.Run(t, "why", "pods", "-n", "kube-system"), "No pod waits"))
	refuses(t, b.CLI, `the cluster has no pod "web" in the namespace "shop"`, "why", "pod/shop/web")
	refuses(t, b.CLI, `the cluster has no node "web"`, "why", "node", "web")
	refuses(t, b.CLI, "expected pod/NAME", "why", "web")
}
