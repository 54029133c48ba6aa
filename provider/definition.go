package provider

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The marks that our Nodes carry.
const (
	// GroupLabel is on templates too.
	GroupLabel = "multipass-autoscaler.io/group"

	GroupAnnotation = GroupLabel
	IndexAnnotation = "multipass-autoscaler.io/index"
	// ProvisionedAnnotation holds the name of the cluster whose provider made the Node.
	ProvisionedAnnotation = "multipass-autoscaler.io/provisioned-for"
	// StoreAnnotation holds the state directory of the provider that looks after the Node.
	StoreAnnotation = "multipass-autoscaler.io/state-dir"
	// StartedAnnotation is set, in a group with its own autoscaling settings, once a Node is past its start.
	StartedAnnotation = "multipass-autoscaler.io/started"

	// startupTaint keeps pods off until the Node has its labels, its network and its mounts. The autoscaler knows the prefix.
	startupTaint       = startupTaintPrefix + "multipass-autoscaler"
	startupTaintPrefix = "startup-taint.cluster-autoscaler.kubernetes.io/"

	providerIDScheme = "multipass://"
)

// NodeReady reports whether the Node exists and is Ready.
func NodeReady(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// nodeLabels returns the labels that the group's template and its Nodes share.
func (g *groupPlan) nodeLabels() map[string]string {
	labels := map[string]string{GroupLabel: g.Name, corev1.LabelInstanceTypeStable: g.Name}
	maps.Copy(labels, g.Labels)
	return labels
}

func (g *groupPlan) registration(providerID string) Registration {
	own := g.nodeLabels()
	maps.DeleteFunc(own, func(key, _ string) bool { return !kubeletMaySet(key) })
	taints := append(slices.Clone(g.Taints), corev1.Taint{Key: startupTaint, Effect: corev1.TaintEffectNoSchedule})
	return Registration{ProviderID: providerID, Labels: own, Taints: taints, Shape: g.Shape}
}

// kubeletMaySet is false for the labels with which a kubelet refuses to start.
func kubeletMaySet(label string) bool {
	namespace, _, qualified := strings.Cut(label, "/")
	within := func(domain string) bool { return strings.HasSuffix("."+namespace, "."+domain) }
	if !qualified || !within("kubernetes.io") && !within("k8s.io") {
		return true
	}
	return within("node.kubernetes.io") || within("kubelet.kubernetes.io") ||
		label == corev1.LabelTopologyZone || label == corev1.LabelTopologyRegion
}

// claimed reports whether claim has been applied to the Node.
func claimed(node *corev1.Node) bool {
	return node.Annotations[ProvisionedAnnotation] != ""
}

// claim gives a new Node all that its kubelet could not.
func (g *groupPlan) claim(node *corev1.Node, in instance, cluster, stateDir string) {
	if node.Spec.ProviderID == "" {
		node.Spec.ProviderID = in.ID
	}
	for key, value := range g.nodeLabels() {
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, GroupAnnotation, g.Name)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, IndexAnnotation, strconv.Itoa(in.Index))
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, ProvisionedAnnotation, cluster)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, StoreAnnotation, stateDir)
	if !g.Join && len(g.Mounts) > 0 && !NodeReady(node) && !awaitsAdmission(node) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: startupTaint, Effect: corev1.TaintEffectNoSchedule})
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return slices.ContainsFunc(g.Taints, func(ours corev1.Taint) bool { return ours.MatchTaint(&t) })
	})
	node.Spec.Taints = append(node.Spec.Taints, g.Taints...)
}

// settling reports whether a Node is Ready, but has a taint for which the autoscaler does not count it so.
func settling(node *corev1.Node) bool {
	return NodeReady(node) && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeNetworkUnavailable || strings.HasPrefix(t.Key, startupTaintPrefix)
	})
}

func markStarted(node *corev1.Node) {
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, StartedAnnotation, "true")
}
