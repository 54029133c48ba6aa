package importer

import (
	"maps"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

const (
	cpuTarget      = `{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}`
	externalTarget = `{type: External, external: {metric: {name: canary}, target: {type: Value, value: 1}}}`
)

func cpuUse(replicas, each string) string {
	return "currentReplicas: " + replicas + ", currentMetrics: [{type: Resource, resource: {name: cpu, current: {averageValue: " + each + "}}}]"
}

// oddCluster has every sort of workload, and all that an API server refuses if it is copied as it is.
func oddCluster() []string {
	const (
		ofWeb  = "apps/v1 ReplicaSet web-5d8f"
		labels = "labels: {app: web, pod-template-hash: 5d8f, mesh: 'yes', team: canary}"
		merged = `topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [pod-template-hash],
  labelSelector: {matchLabels: {app: web}, matchExpressions: [{key: pod-template-hash, operator: In, values: [5d8f]}]}}]`
		injected = `priorityClassName: gold, priority: 900, runtimeClassName: canary, overhead: {cpu: 250m}, ` + merged + `,
  initContainers: [{name: proxy, restartPolicy: Always, resources: {limits: {cpu: 50m}}}], containers: [{name: app, resources: {requests: {cpu: 300m}, limits: {cpu: 2}}}]`
		pinned = `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n0]}]}]}}}, `
	)
	return []string{
		poolNodes("w", "agentpool: work", "a", "a"), node("cp", `node-role.kubernetes.io/control-plane: ""`), node("n0", "agentpool: other"),
		controller("Deployment", "web", "replicas: 4", app),
		pod("web-1", ofWeb, labels, "nodeName: w0, "+injected), pod("web-2", ofWeb, labels, "nodeName: w1, "+injected),
		pod("web-3", ofWeb, labels, "nodeName: w1, "+app), pod("web-4", ofWeb, labels, "nodeName: cp, "+app),
		`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: mesh, namespace: shop}, spec: {minAvailable: 1, selector: {matchLabels: {mesh: "yes"}}}}`,
		controller("Deployment", "operator", "", `nodeSelector: {node-role.kubernetes.io/control-plane: ""}, `+app),
		controller("Deployment", "trainer", "", `nodeSelector: {gpu: large}, priorityClassName: lost, containers: [{name: app, resources: {limits: {nvidia.com/gpu: 1}}}]`),
		controller("StatefulSet", "db", "replicas: 2, volumeClaimTemplates: [{metadata: {name: canary}}]", "schedulerName: canary, "+pinned+app),
		controller("DaemonSet", "agent", "", `hostNetwork: true, containers: [{name: app, ports: [{containerPort: 9100}]}]`),
		pod("agent-1", "apps/v1 DaemonSet agent", "", "nodeName: n0, "+pinned+`containers: [{name: app, ports: [{containerPort: 9100, hostPort: 9100}], resources: {requests: {cpu: 20m}}}]`),
		controller("ReplicaSet", "bare-set", "replicas: 2", app),
		`{apiVersion: v1, kind: ReplicationController, metadata: {name: old}, spec: {selector: {app: old}, template: {metadata: {labels: {app: old}}, spec: {` + app + `}}}}`,
		controller("Job", "running", "parallelism: 3, completions: 100", app),
		strings.Replace(controller("Job", "done", "", app), "spec: {", `status: {conditions: [{type: Complete, status: "True"}]}, spec: {`, 1),
		pod("bare", "", `annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true", note: canary}`,
			`resources: {limits: {cpu: 1, memory: 1Gi}}, volumes: [{name: ram, emptyDir: {medium: Memory}}, {name: disk, hostPath: {path: /canary}}], `+app),
		pod("a-worker", "v1 Pod bare", "", app), pod("b-worker", "v1 Pod bare", "", app),
		pod("leaving", "", `deletionTimestamp: "2026-01-01T00:00:00Z"`, app),
		pod("kafka-0", "core.strimzi.io/v1beta2 StrimziPodSet kafka", "", app), pod("kafka-1", "core.strimzi.io/v1beta2 StrimziPodSet kafka", "", app),
		pod("proxy-w0", "v1 Node w0", "annotations: {kubernetes.io/config.mirror: canary}", "nodeName: w0, "+app),
		pod("etcd-cp", "v1 Node cp", "annotations: {kubernetes.io/config.mirror: canary}", "nodeName: cp, "+app),
		`{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly, namespace: shop}}`,
		hpa("web", cpuTarget, cpuUse("4", "200m")),
	}
}

func TestWhichWorkloadsAreImported(t *testing.T) {
	r := importDump(t, oddCluster()...)
	same(t, "objects", slices.Sorted(maps.Keys(r.objects)), []string{
		"DaemonSet agent", "DaemonSet proxy", "Deployment bare", "Deployment kafka", "Deployment trainer", "Deployment web", "HorizontalPodAutoscaler web", "Job running",
		"Namespace shop", "Pod bare", "PodDisruptionBudget mesh", "PriorityClass gold", "ReplicaSet bare-set", "ReplicationController old", "StatefulSet db",
	})
	for words, names := range map[string]string{
		"nodes that are left out": "shop/etcd shop/operator shop/web", "stay Pending": "shop/trainer", "Volume claims": "shop/db", "Custom schedulers": "shop/db",
		"name a host": "shop/db", "CronJobs": "shop/nightly", "Priority classes": "lost", "commonest": "shop/web", "run for good": "shop/running",
	} {
		same(t, words, r.noted(words), strings.Fields(names))
		if !strings.Contains(r.files[scenarioFile], words) {
			t.Errorf("the scenario does not say %q", words)
		}
	}
	same(t, "the Job's pods", *objectAs[batchv1.Job](t, r, "Job running").Spec.Parallelism, 3)
	checkNoCanary(t, r)
}

func TestWhatIsKeptOfAPod(t *testing.T) {
	r := importDump(t, oddCluster()...)
	web := objectAs[appsv1.Deployment](t, r, "Deployment web").Spec
	same(t, "replicas on workers", *web.Replicas, 3)
	sameYAML(t, "as its pods are", web.Template, `
metadata: {labels: {app: web, mesh: "yes"}}
spec:
  priorityClassName: gold
  initContainers:
  - {name: runtime-overhead, image: imported, restartPolicy: Always, resources: {requests: {cpu: 250m}}}
  - {name: proxy, image: imported, restartPolicy: Always, resources: {requests: {cpu: 50m}}}
  containers: [{name: app, image: imported, resources: {requests: {cpu: 300m}}}]
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [pod-template-hash], labelSelector: {matchLabels: {app: web}}}`)
	sameYAML(t, "a DaemonSet", objectAs[appsv1.DaemonSet](t, r, "DaemonSet agent").Spec.Template.Spec,
		`containers: [{name: app, image: imported, ports: [{containerPort: 9100, hostPort: 9100}], resources: {requests: {cpu: 20m}}}]`)
	sameYAML(t, "a GPU", objectAs[appsv1.Deployment](t, r, "Deployment trainer").Spec.Template.Spec.Containers[0].Resources,
		`{requests: {nvidia.com/gpu: "1"}, limits: {nvidia.com/gpu: "1"}}`)

	bare := objectAs[corev1.Pod](t, r, "Pod bare")
	same(t, "annotations", bare.Annotations, map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"})
	sameYAML(t, "volumes", bare.Spec.Volumes, `[{name: disk, hostPath: {path: /imported}}]`)
	sameYAML(t, "the pod's own resources", bare.Spec.Resources, `requests: {memory: 1Gi}`)

	kafka := objectAs[appsv1.Deployment](t, r, "Deployment kafka").Spec
	same(t, "a custom controller's pods", *kafka.Replicas, 2)
	same(t, "which keep their node", kafka.Template.Annotations, map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"})
	sameYAML(t, "a static pod", objectAs[appsv1.DaemonSet](t, r, "DaemonSet proxy").Spec.Template.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
		`nodeSelectorTerms: [{matchExpressions: [{key: multipass-autoscaler.io/group, operator: In, values: [work]}]}]`)
}

func TestHPAsStartWithALoad(t *testing.T) {
	dump := []string{node("n0", "")}
	for _, name := range []string{"measured", "held", "mixed", "external", "memory"} {
		dump = append(dump, controller("Deployment", name, "replicas: 4", app))
	}
	r := importDump(t, append(dump,
		hpa("measured", cpuTarget, cpuUse("4", "70m")), hpa("held", "", ""), hpa("mixed", cpuTarget+", "+externalTarget, cpuUse("4", "1m")),
		hpa("external", externalTarget, ""), hpa("absent", cpuTarget, ""),
		hpa("memory", cpuTarget+", {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 512Mi}}}", cpuUse("4", "1")),
	)...)
	same(t, "steps", r.setup[len(r.setup)-5:], []string{
		"set load of deployment held in shop to 320m cpu", "set load of deployment measured in shop to 280m cpu",
		"set load of deployment memory in shop to 4 cpu and 2Gi memory", "set load of deployment mixed in shop to 200m cpu", "apply manifests/hpas.yaml",
	})
	same(t, "external", r.noted("keep their size"), []string{"shop/external"})
	same(t, "without a target", r.noted("whose target"), []string{"shop/absent"})
	checkNoCanary(t, r)
}

func TestPodsWithLittleChoiceComeFirstAndThenTheLargest(t *testing.T) {
	r := importDump(t, node("a", "agentpool: a"), node("b", "agentpool: b"), controller("Deployment", "a-small", "", app),
		controller("Deployment", "b-large", "", strings.Replace(app, "cpu: 100m", "memory: 8Gi", 1)), controller("Deployment", "choosy", "", "nodeSelector: {agentpool: b}, "+app))
	var applied string
	for _, step := range r.setup {
		applied += r.files[strings.TrimPrefix(step, "apply ")]
	}
	if order := []int{strings.Index(applied, "choosy"), strings.Index(applied, "b-large"), strings.Index(applied, "a-small")}; order[0] < 0 || !slices.IsSorted(order) {
		t.Errorf("they are applied in this order:\n%s", applied)
	}
}

func TestAManifestThatIsTooLargeForAScenarioIsSplit(t *testing.T) {
	dump := []string{node("n0", "")}
	for name := range strings.FieldsSeq("a b c d e") {
		dump = append(dump, pod(name, "", "annotations: {cluster-autoscaler.kubernetes.io/x: "+strings.Repeat("x", 900<<10)+"}", app))
	}
	r := importDump(t, dump...)
	same(t, "steps", r.setup[len(r.setup)-3:], []string{"apply manifests/workloads.yaml", "apply manifests/workloads-2.yaml", settle})
	same(t, "objects", len(r.objects), 6)
}

func TestADaemonSetThatNamesItsHostsIsLeftOut(t *testing.T) {
	rule := func(operator string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: " +
			"[{key: kubernetes.io/hostname, operator: " + operator + ", values: [n0]}]}]}}}, " + app
	}
	r := importDump(t, node("n0", ""), controller("DaemonSet", "only", "", rule("In")), controller("DaemonSet", "except", "", rule("NotIn")),
		controller("DaemonSet", "selects", "", "nodeSelector: {kubernetes.io/hostname: n0}, "+app), pod("only-1", "apps/v1 DaemonSet only", "", "nodeName: n0, "+app))
	same(t, "left out", r.noted("hosts that they name"), []string{"shop/only", "shop/selects"})
	same(t, "written", []bool{r.objects["DaemonSet only"] != nil, r.objects["DaemonSet except"] != nil}, []bool{false, true})
}
