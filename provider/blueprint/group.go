// Package blueprint is the one definition of a group's machines and Nodes. The autoscaler's node template, the
// kubelet's registration and the labels that we add all follow from it, so they cannot disagree.
package blueprint

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	kubelet "k8s.io/kubelet/pkg/apis"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

// Group is a node group with what follows from its config.
type Group struct {
	config.NodeGroup
	Recipe string
	// Revision holds, by key, a digest of each setting that goes into a node and is not in its Spec.
	Revision map[string]string
	// Retired marks a group that has left the config, and keeps its nodes until somebody asks for them to go.
	Retired bool
}

// Spec describes a new machine of the group.
func (g *Group) Spec(host config.Host) lifecycle.Spec {
	return lifecycle.Spec{Host: host.ID(), Network: host.Network, Group: g.Name, Shape: g.Shape, Recipe: g.Recipe, Mounts: g.Mounts, SelfJoining: !g.Join}
}

// Makes reports whether the group would make this same machine today.
func (g *Group) Makes(spec lifecycle.Spec) bool {
	return !g.Retired && spec.Recipe == g.Recipe && spec.Shape == g.Shape && maps.Equal(spec.Mounts, g.Mounts)
}

func (g *Group) nodeLabels() map[string]string {
	labels := map[string]string{marks.GroupLabel: g.Name, corev1.LabelInstanceTypeStable: g.Name}
	maps.Copy(labels, g.Labels)
	return labels
}

// Registration is what a kubelet says about itself. The Node takes the VM's name.
type Registration struct {
	ProviderID string
	// Labels holds only those that a kubelet may set.
	Labels map[string]string
	Taints []corev1.Taint
	// KubeletArgs go over those of the cluster.
	KubeletArgs map[string]string
	Group       config.NodeGroup
}

// Registration describes a new node to its kubelet.
func (g *Group) Registration(providerID string, reserved Reserved) Registration {
	labels := g.nodeLabels()
	maps.DeleteFunc(labels, func(key, _ string) bool { return !kubeletMaySet(key) })
	return Registration{
		ProviderID: providerID, Labels: labels, Taints: append(slices.Clone(g.Taints), marks.StartupTaint),
		KubeletArgs: g.kubeletArgs(reserved), Group: g.NodeGroup,
	}
}

func (g *Group) kubeletArgs(reserved Reserved) map[string]string {
	args := map[string]string{}
	if g.MaxPods > 0 {
		args["max-pods"] = strconv.Itoa(g.MaxPods)
	}
	if len(g.Reserved) > 0 {
		system := reserved.SystemReserved(g.NodeGroup)
		maps.DeleteFunc(system, func(_ corev1.ResourceName, amount resource.Quantity) bool { return amount.Sign() < 0 })
		args["system-reserved"] = labels.Set(system.Texts()).String()
	}
	return args
}

// Advertise returns the edit that gives a Node the group's extended resources, or nil if it has them. No device
// plugin does that, and a kubelet that restarts takes them away.
func (g *Group) Advertise(node *corev1.Node) func(*corev1.Node) {
	missing := maps.Clone(g.Resources)
	maps.DeleteFunc(missing, func(name corev1.ResourceName, amount resource.Quantity) bool {
		return config.PageSize(name) > 0 || amount.Equal(node.Status.Capacity[name])
	})
	if len(missing) == 0 || node.Status.Capacity == nil || node.Status.Allocatable == nil {
		return nil
	}
	return func(node *corev1.Node) {
		maps.Copy(node.Status.Capacity, missing)
		maps.Copy(node.Status.Allocatable, missing)
	}
}

// kubeletMaySet is false for the labels with which a kubelet refuses to start.
func kubeletMaySet(label string) bool {
	namespace, _, qualified := strings.Cut(label, "/")
	reserved := strings.HasSuffix("."+namespace, ".kubernetes.io") || strings.HasSuffix("."+namespace, ".k8s.io")
	return !qualified || !reserved || kubelet.IsKubeletLabel(label)
}

// Claim gives a new Node all that its kubelet could not.
func (g *Group) Claim(node *corev1.Node, providerID string, index int, cluster string) {
	node.Spec.ProviderID = cmp.Or(node.Spec.ProviderID, providerID)
	for key, value := range g.nodeLabels() {
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, marks.GroupAnnotation, g.Name)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, marks.IndexAnnotation, strconv.Itoa(index))
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, marks.ProvisionedAnnotation, cluster)
	if !g.Join && len(g.Mounts) > 0 && !marks.Ready(node) && !marks.Unadmitted(node) {
		node.Spec.Taints = append(node.Spec.Taints, marks.StartupTaint)
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return slices.ContainsFunc(g.Taints, func(ours corev1.Taint) bool { return ours.MatchTaint(&t) })
	})
	node.Spec.Taints = append(node.Spec.Taints, g.Taints...)
}
