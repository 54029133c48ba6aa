package importer

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
)

func TestGroupsAndTheirLimits(t *testing.T) {
	const (
		uuid = "-0ac93f1e-52b7-4d08-9e6a-7c1d2e3f4a5b"
		gce  = "https://www.googleapis.com/compute/v1/projects/p/zones/"
	)
	eks := func(name string, zones ...string) string {
		return poolNodes(name+"-", "eks.amazonaws.com/nodegroup: "+name, zones...)
	}
	for name, c := range map[string]struct {
		dump, want []string
		note       string
		noted      []string
	}{
		"an EKS group is divided among its zones, and an empty one is listed": {
			dump: []string{eks("general", "a", "b"), status("eks-general-spot"+uuid+" 0 0 9", "eks-general"+uuid+" 2 1 7")},
			want: []string{"general-a 1 1 4", "general-b 1 0 3"}, note: "have no node", noted: []string{"eks-general-spot" + uuid},
		},
		"uneven zones can each start at their size": {
			dump: []string{eks("web", "a", "b", "b", "b", "b"), status("eks-web" + uuid + " 5 4 6")},
			want: []string{"web-a 1 1 2", "web-b 4 3 4"},
		},
		"GKE has limits for each zone": {
			dump: []string{
				poolNodes("gke-prod-main-1a2b-", "cloud.google.com/gke-nodepool: main", "a"), poolNodes("gke-prod-main-3c4d-", "cloud.google.com/gke-nodepool: main", "b"),
				status(gce+"a/instanceGroups/gke-prod-main-1a2b-grp 1 0 2", gce+"b/instanceGroups/gke-prod-main-3c4d-grp 1 1 8"),
			},
			want: []string{"main-a 1 0 2", "main-b 1 1 8"},
		},
		"AKS with the status in prose": {
			dump: []string{poolNodes("aks-work-123-vmss00000", "kubernetes.azure.com/agentpool: work", `"0"`), configMap("cluster-autoscaler-status", "status",
				"Cluster-wide:\n  Health: Healthy (ready=1 registered=1)\n\nNodeGroups:\n  Name:   aks-work-123-vmss\n"+
					"  Health: Healthy (ready=1 unready=0 (resourceUnready=0) registered=1 longUnregistered=0 cloudProviderTarget=1 (minSize=1, maxSize=3))\n")},
			want: []string{"work 1 1 3"},
		},
		"kOps and eksctl by flags": {
			dump: []string{
				poolNodes("k", "kops.k8s.io/instancegroup: nodes", "a"), poolNodes("e", "alpha.eksctl.io/nodegroup-name: Big_Ones", "a"),
				autoscalerWith("cluster-autoscaler:v1.33.0", `args: [--nodes, "1:4:nodes.k8s.example.com", "--nodes=0:6:eksctl-prod-nodegroup-Big_Ones-NodeGroup-X1"]`),
			},
			want: []string{"big-ones 1 0 6", "nodes 1 1 4"},
		},
		"Cluster API by annotations": {
			dump: []string{
				strings.Replace(node("n", ""), "labels:", "annotations: {cluster.x-k8s.io/owner-kind: MachineSet, cluster.x-k8s.io/owner-name: md-0-x7k2p}, labels:", 1),
				`{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: md-0, annotations: {
  cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "1", cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "12"}}}`,
			},
			want: []string{"md-0 1 1 12"},
		},
		"our own group keeps its name, and the control plane is left out": {
			dump: []string{poolNodes("n", "multipass-autoscaler.io/group: small", "a", "b"), node("cp", `node-role.kubernetes.io/control-plane: ""`), status("small 2 0 5")},
			want: []string{"small 2 0 5"}, note: "Control-plane", noted: []string{"cp"},
		},
		"a pool that the autoscaler does not name keeps its size": {
			dump: []string{eks("system", "a", "a"), eks("web", "a"), status("eks-web" + uuid + " 1 1 5")},
			want: []string{"system 2 2 2", "web 1 1 5"}, note: "keep their size", noted: []string{"system"},
		},
		"a group above its max": {
			dump: []string{eks("web", "a", "a", "a"), status("prod-web-asg 3 1 2")},
			want: []string{"web 3 1 3"}, note: "widened", noted: []string{"prod-web-asg"},
		},
		"nodes without labels go by shape, and are matched by their number": {
			dump: []string{poolNodes("n", "node.kubernetes.io/instance-type: cx42", "a", "a"), node("odd", "", "{key: db, effect: NoSchedule}"), status("pool1 2 1 6")},
			want: []string{"cx42 2 1 6", "cpu4-mem16 1 1 1"}, note: "by their number", noted: []string{"pool1"},
		},
		"a pool is split by a label that pods select, and limits are guessed": {
			dump: []string{
				node("a", "karpenter.sh/nodepool: template, tier: spot, unused: x"), node("b", "karpenter.sh/nodepool: template, tier: spot, unused: z"),
				node("c", "karpenter.sh/nodepool: template, tier: fixed"), controller("Deployment", "web", "", "nodeSelector: {tier: spot}, "+app),
			},
			want: []string{"template-cpu4-mem16 2 0 5", "template-cpu4-mem16-2 1 0 5"}, note: "Karpenter", noted: []string{"template"},
		},
		"a kOps group does not take the pool of one with a shorter name": {
			dump: []string{
				poolNodes("k", "kops.k8s.io/instancegroup: nodes", "a", "a"),
				autoscalerWith("cluster-autoscaler:v1.33.0", `args: ["--nodes=0:5:nodes.spot.example.com", "--nodes=2:20:nodes.example.com"]`),
			},
			want: []string{"nodes 2 2 20"}, note: "have no node", noted: []string{"nodes.spot.example.com"},
		},
		"an empty group takes no nodes": {
			dump: []string{poolNodes("k", "kops.k8s.io/instancegroup: nodes", "a"), status("nodes.a.io 0 0 5", "nodes.example.com 1 1 20")},
			want: []string{"nodes 1 1 20"},
		},
		"a node whose device plugin is not up stays in its pool": {
			dump: []string{strings.Replace(node("up", "agentpool: gpu"), "pods:", "nvidia.com/gpu: 1, pods:", 1), node("new", "agentpool: gpu")},
			want: []string{"gpu 2 0 10"}, note: "device plugin", noted: []string{"new"},
		},
		"a long name leaves room for its zones": {
			dump: []string{eks(strings.Repeat("x", 60), "eu-1a", "eu-1b")},
			want: []string{strings.Repeat("x", 42) + "-eu-1a 1 0 5", strings.Repeat("x", 42) + "-eu-1b 1 0 5"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := importDump(t, c.dump...)
			same(t, "groups", r.groups(), c.want)
			for i, g := range r.config.NodeGroups {
				same(t, "step", r.setup[i], fmt.Sprintf("scale group %s to %d", g.Name, r.Groups[i].Nodes))
			}
			if c.note != "" {
				same(t, c.note, r.noted(c.note), c.noted)
			}
		})
	}
}

func TestAGroupOffersWhatItsNodesDo(t *testing.T) {
	r := importDump(t, `{apiVersion: v1, kind: Node,
  metadata: {name: n1, labels: {agentpool: gpu, kubernetes.io/arch: arm64, kubernetes.io/hostname: n1, k3s.io/hostname: n1, fast: "on", rev: "1.10"}},
  spec: {taints: [{key: gpu, value: "true", effect: NoSchedule}, {key: node.kubernetes.io/unschedulable, effect: NoSchedule},
    {key: ToBeDeletedByClusterAutoscaler, value: "1", effect: NoSchedule}, {key: warming, effect: NoSchedule},
    {key: karpenter.sh/disrupted, effect: NoSchedule}, {key: karpenter.sh/controller, effect: NoSchedule}, {key: node.kubernetes.io/spot, effect: NoSchedule}]},
  status: {capacity: {cpu: 4, memory: 16Gi, ephemeral-storage: 80Gi, pods: 58, nvidia.com/gpu: 2, hugepages-2Mi: 128Mi, hugepages-1Gi: 0, attachable-volumes-aws-ebs: 25},
    allocatable: {cpu: 3920m, memory: 15Gi, ephemeral-storage: 71Gi}}}`, autoscalerWith("cluster-autoscaler:v1.34.0", "args: [--startup-taint=warming]"))
	g := r.config.NodeGroups[0]
	same(t, "shape", g.Shape, config.Shape{CPUs: 4, Memory: 16 * config.GiB, Disk: 80 * config.GiB})
	same(t, "arch and pods", fmt.Sprint(g.Arch, " ", g.MaxPods), "arm64 58")
	same(t, "reserved", g.Reserved.Texts(), map[string]string{"cpu": "80m", "memory": "896Mi", "ephemeral-storage": "9Gi"})
	same(t, "resources", g.Resources.Texts(), map[string]string{"nvidia.com/gpu": "2", "hugepages-2Mi": "128Mi"})
	same(t, "labels", g.Labels, map[string]string{"agentpool": "gpu", "fast": "on", "rev": "1.10"})
	same(t, "taints", g.Taints, config.Taints{
		{Key: "gpu", Value: "true", Effect: corev1.TaintEffectNoSchedule},
		{Key: "karpenter.sh/controller", Effect: corev1.TaintEffectNoSchedule},
		{Key: "node.kubernetes.io/spot", Effect: corev1.TaintEffectNoSchedule},
	})
}

func TestASecondZoneLabelSplitsNothingAndIsKept(t *testing.T) {
	r := importDump(t, poolNodes("a", "agentpool: web, disk-zone: x", "a"), poolNodes("b", "agentpool: web, disk-zone: z", "b"),
		controller("Deployment", "db", "", "nodeSelector: {disk-zone: z}, "+app))
	same(t, "groups", r.groups(), []string{"web-a 1 0 5", "web-b 1 0 5"})
	same(t, "label", r.config.NodeGroups[1].Labels["disk-zone"], "z")
	same(t, "divided", r.noted("are divided"), []string{"web"})
}

func TestOnlyAScriptThatStartsTheAutoscalerCounts(t *testing.T) {
	for script, want := range map[string]string{
		"kubectl logs -f deploy/cluster-autoscaler --tail=10": "",
		"date > /tmp/cluster-autoscaler":                      "",
		"cd /; A='b c' exec ./cluster-autoscaler --v=1":       "1.33.0",
	} {
		r := importDump(t, node("n", ""), autoscalerWith("tools:1.33.0", fmt.Sprintf("command: [sh, -c, %q]", script)))
		same(t, script, r.config.Autoscaler.Version, want)
	}
}

func TestMoreGroupsThanTheSandboxTakes(t *testing.T) {
	var dump []string
	for i := range config.MaxGroups + 2 {
		dump = append(dump, node(fmt.Sprintf("n%03d", i), fmt.Sprintf("agentpool: p%03d", i)))
	}
	r := importDump(t, dump...)
	same(t, "left out", r.noted("smallest groups"), []string{"n100", "n101"})
}

func TestTheAutoscalersFlags(t *testing.T) {
	const flags = `--cloud-provider aws --scale-down-utilization-threshold 0.6 --skip_nodes_with_system_pods=false --balance-similar-node-groups ` +
		`--expander=grpc,least-waste --max-nodes-total=$(LIMIT) --scan-interval=5s --scan-interval=20s --startup-taint=a --startup-taint b ` +
		`--expendable-pods-priority-cutoff -5 --max-empty-bulk-delete=3 --token=canary --api-token -canary --grpc-expander-url=canary`
	for name, command := range map[string]string{
		"arguments": fmt.Sprintf(`command: [./cluster-autoscaler], args: ["%s"]`, strings.ReplaceAll(flags, " ", `", "`)),
		"a script":  fmt.Sprintf(`command: [/bin/sh, -ec, %q]`, "# cluster-autoscaler --v=1\nexec /cluster-autoscaler \\\n "+strings.Replace(flags, "0.6", "'0.6'", 1)+" | tee --max-nodes-per-scaleup=1"),
	} {
		t.Run(name, func(t *testing.T) {
			r := importDump(t, node("n", ""), autoscalerWith("canary.example.com:5000/scaler:v1.33.2-vendor.1", command))
			same(t, "version", r.config.Autoscaler.Version, "1.33")
			same(t, "flags", r.config.Autoscaler.Flags, config.Flags{
				"scale-down-utilization-threshold": {"0.6"}, "skip-nodes-with-system-pods": {"false"}, config.BalanceFlag: {"true"}, "expander": {"least-waste"},
				"scan-interval": {"20s"}, "startup-taint": {"a", "b"}, "expendable-pods-priority-cutoff": {"-5"},
			})
			same(t, "in a variable", r.noted("in a variable"), []string{"max-nodes-total"})
			same(t, "of another release", r.noted("would refuse"), []string{"max-empty-bulk-delete"})
			checkNoCanary(t, r)
		})
	}
}

func TestZonesDoNotTurnBalancingOn(t *testing.T) {
	r := importDump(t, poolNodes("n", "agentpool: web", "a", "b"), autoscalerWith("cluster-autoscaler:v1.29.0", ""))
	same(t, "flags", r.config.Autoscaler.Flags, config.Flags{config.BalanceFlag: {"false"}})
	same(t, "release", r.noted("older than"), []string{"v1.29.0"})
}

func TestPrioritiesAreRewrittenForOurGroups(t *testing.T) {
	r := importDump(t, poolNodes("s", "kops.k8s.io/instancegroup: spot", "a", "b"), poolNodes("f", "kops.k8s.io/instancegroup: fixed", "a"),
		status("spot.example.com 2 0 8", "fixed.example.com 1 0 4"),
		configMap("cluster-autoscaler-priority-expander", "priorities", "10: ['.*']\n50: ['^spot\\.example', 'gone']\n"))
	got := objectAs[corev1.ConfigMap](t, r, "ConfigMap cluster-autoscaler-priority-expander").Data["priorities"]
	same(t, "priorities", got, "10:\n    - .*\n50:\n    - ^spot-a$\n    - ^spot-b$\n")
	same(t, "unmatched", r.noted("match no group"), []string{"gone"})
}
