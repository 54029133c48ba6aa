// Package marks reads and writes the labels, annotations and taints that the provider and the autoscaler go by.
package marks

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The marks that our Nodes carry.
const (
	// GroupLabel is on the autoscaler's node templates too.
	GroupLabel = "multipass-autoscaler.io/group"

	// HostLabel is set where the config lists hosts.
	HostLabel = "multipass-autoscaler.io/host"

	GroupAnnotation = GroupLabel
	IndexAnnotation = "multipass-autoscaler.io/index"
	// ProvisionedAnnotation holds the name of the cluster whose provider made the Node.
	ProvisionedAnnotation = "multipass-autoscaler.io/provisioned-for"
	// StoreAnnotation holds the state directory of the provider that looks after the Node.
	StoreAnnotation = "multipass-autoscaler.io/state-dir"
	// StartedAnnotation is set, in a group with its own autoscaling settings, once a Node is past its start.
	StartedAnnotation = "multipass-autoscaler.io/started"

	// UnneededTaint is how the autoscaler marks a node that it means to remove.
	UnneededTaint = "DeletionCandidateOfClusterAutoscaler"

	startupTaintPrefix = "startup-taint.cluster-autoscaler.kubernetes.io/"
)

// StartupTaint keeps pods off until a Node has its labels, its network and its mounts. The autoscaler knows its prefix.
var StartupTaint = corev1.Taint{Key: startupTaintPrefix + "multipass-autoscaler", Effect: corev1.TaintEffectNoSchedule}

// Ready reports whether the Node exists and is Ready.
func Ready(node *corev1.Node) bool { return readiness(node).Status == corev1.ConditionTrue }

// Silent reports whether the controller manager has stopped hearing from the Node's kubelet.
func Silent(node *corev1.Node) bool { return readiness(node).Status == corev1.ConditionUnknown }

// Complaint is why a Node is not Ready.
func Complaint(node *corev1.Node) string { return readiness(node).Message }

func readiness(node *corev1.Node) corev1.NodeCondition {
	if node != nil {
		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady {
				return condition
			}
		}
	}
	return corev1.NodeCondition{}
}

// Address is the Node's first internal one. It is empty for nil.
func Address(node *corev1.Node) string {
	for _, address := range cmp.Or(node, &corev1.Node{}).Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			return address.Address
		}
	}
	return ""
}

// Unadmitted reports whether the Node still has the StartupTaint.
func Unadmitted(node *corev1.Node) bool { return HasTaint(node, StartupTaint.Key) }

// TakesPods reports whether a Node is Ready and admitted.
func TakesPods(node *corev1.Node) bool { return Ready(node) && !Unadmitted(node) }

// SetHost removes the HostLabel for a host that has no name.
func SetHost(node *corev1.Node, name string) {
	if delete(node.Labels, HostLabel); name != "" {
		metav1.SetMetaDataLabel(&node.ObjectMeta, HostLabel, name)
	}
}

// Admit removes the StartupTaint.
func Admit(node *corev1.Node) { removeTaint(node, StartupTaint.Key) }

// Settling reports whether a Node is Ready, but has a taint for which the autoscaler does not count it so.
func Settling(node *corev1.Node) bool {
	return Ready(node) && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeNetworkUnavailable || strings.HasPrefix(t.Key, startupTaintPrefix)
	})
}

// HasTaint is false for nil.
func HasTaint(node *corev1.Node, key string) bool {
	return node != nil && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

func removeTaint(node *corev1.Node, key string) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}
