package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/tools/importer/snapshot"
	"multipass-autoscaler/provider/marks"
)

const (
	byShape      = "shape"
	byOwnLabel   = "multipass-autoscaler"
	byKarpenter  = "Karpenter"
	byClusterAPI = "Cluster API"
)

// pool is what the real cluster calls a node group.
type pool struct{ name, foundBy string }

var poolLabels = []struct{ key, foundBy string }{
	{marks.GroupLabel, byOwnLabel},
	{"karpenter.sh/nodepool", byKarpenter},
	{"karpenter.sh/provisioner-name", byKarpenter},
	{"eks.amazonaws.com/nodegroup", "EKS"},
	{"alpha.eksctl.io/nodegroup-name", "eksctl"},
	{"cloud.google.com/gke-nodepool", "GKE"},
	{"kubernetes.azure.com/agentpool", "AKS"},
	{"agentpool", "AKS"},
	{"kops.k8s.io/instancegroup", "kOps"},
	{"cluster.x-k8s.io/deployment-name", byClusterAPI},
}

func poolOf(node *corev1.Node) pool {
	for _, label := range poolLabels {
		if name := node.Labels[label.key]; name != "" {
			return pool{name, label.foundBy}
		}
	}
	switch owner := node.Annotations[snapshot.MachineOwnerName]; node.Annotations[snapshot.MachineOwnerKind] {
	case "MachineSet": // It is named after its MachineDeployment, with a suffix.
		deployment, _, _ := strings.CutLast(owner, "-")
		return pool{deployment, byClusterAPI}
	case "MachinePool":
		return pool{owner, byClusterAPI}
	}
	return pool{foundBy: byShape}
}

// workers returns the nodes that the sandbox can simulate, without their passing taints.
func (p *plan) workers() (workers []*corev1.Node) {
	for _, node := range p.found.Nodes.Sorted() {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, p.isPassing)
		slices.SortFunc(node.Spec.Taints, func(a, b corev1.Taint) int { return cmp.Compare(a.ToString(), b.ToString()) })
		if sort := unlikeAWorker(node); sort != "" {
			p.leaveOut(sort, node)
			continue
		}
		workers = append(workers, node)
		if node.Spec.Unschedulable {
			p.lost.add("Cordons; these nodes take pods in the sandbox", node.Name)
		}
		if node.Annotations[snapshot.AutoscalerPrefix+"scale-down-disabled"] == "true" {
			p.lost.add("The scale-down-disabled annotation; these nodes may be removed in the sandbox", node.Name)
		}
	}
	return workers
}

func nodeRef(name string) snapshot.Ref { return snapshot.Ref{Kind: "Node", Name: name} }

func (p *plan) leaveOut(why string, nodes ...*corev1.Node) {
	for _, node := range nodes {
		p.lost.add(why, node.Name)
		p.leftOut[nodeRef(node.Name)] = node
	}
}

func unlikeAWorker(node *corev1.Node) string {
	has := func(key string) bool { _, found := node.Labels[key]; return found }
	switch {
	case has("node-role.kubernetes.io/control-plane"), has("node-role.kubernetes.io/master"), has("node-role.kubernetes.io/etcd"):
		return "Control-plane nodes"
	case node.Labels[corev1.LabelOSStable] == "windows":
		return "Windows nodes"
	case node.Labels["eks.amazonaws.com/compute-type"] == "fargate":
		return "Fargate nodes"
	case node.Labels["type"] == "virtual-kubelet", marks.HasTaint(node, "virtual-kubelet.io/provider"):
		return "Virtual nodes"
	}
	return ""
}

// stateTaints say what state a node is in. Other keys in their domains, such as node.kubernetes.io/spot, are there to stay.
var stateTaints = []string{
	corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable, corev1.TaintNodeMemoryPressure,
	corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeNetworkUnavailable, corev1.TaintNodeOutOfService,
	"node.cloudprovider.kubernetes.io/uninitialized", "node.cloudprovider.kubernetes.io/shutdown",
	"node.cluster.x-k8s.io/uninitialized", "node.cluster.x-k8s.io/outdated-revision",
	"karpenter.sh/disrupted", "karpenter.sh/disruption", "karpenter.sh/unregistered",
	marks.LeavingTaint, marks.UnneededTaint, "cloud.google.com/impending-node-termination",
}

// statePrefixes are the domains that have only such taints.
var statePrefixes = []string{
	config.ReservedPrefix, "aws-node-termination-handler/", "startup-taint.cluster-autoscaler.kubernetes.io/",
	"status-taint.cluster-autoscaler.kubernetes.io/", "ignore-taint.cluster-autoscaler.kubernetes.io/",
}

func (p *plan) isPassing(taint corev1.Taint) bool {
	given := p.autoscaler.given
	return strings.HasSuffix(taint.Key, "/agent-not-ready") ||
		slices.Contains(slices.Concat(stateTaints, given["startup-taint"], given["status-taint"], given["ignore-taint"]), taint.Key) ||
		slices.ContainsFunc(slices.Concat(statePrefixes, given["startup-taint-prefix"]), func(start string) bool { return strings.HasPrefix(taint.Key, start) })
}

func zoneOf(node *corev1.Node) string { return node.Labels[corev1.LabelTopologyZone] }

func instanceType(node *corev1.Node) string {
	return cmp.Or(node.Labels[corev1.LabelInstanceTypeStable], node.Labels[corev1.LabelInstanceType])
}

// isSetBySandbox is true for the labels that a config may not have.
func isSetBySandbox(key string) bool {
	return strings.HasPrefix(key, config.ReservedPrefix) || config.IsKubeletLabel(key)
}

// commonLabels leaves out those that name one machine, which in a group of one are common too.
func commonLabels(nodes []*corev1.Node) map[string]string {
	common := snapshot.Only(nodes[0].Labels, func(key string) bool {
		return !isSetBySandbox(key) && nodes[0].Labels[key] != nodes[0].Name && !strings.HasSuffix(key, "/instance-id")
	})
	for _, node := range nodes {
		keepShared(common, node.Labels)
	}
	return common
}

func keepShared(labels, other map[string]string) {
	maps.DeleteFunc(labels, func(key, value string) bool {
		theirs, has := other[key]
		return !has || theirs != value
	})
}
