package provider

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A node that cannot run pods, and is not ours to remove, is held: its Node takes no pods, and the autoscaler
// is told nothing of it. Otherwise that would wait for it to come, delete it, or find the cluster unhealthy.

const (
	// heldAnnotation lists what we did to a held node, so that we undo nothing of the user's.
	heldAnnotation = "multipass-autoscaler.io/held"
	heldCordon     = "cordon"
	heldScaleDown  = "scale-down"
	heldTaint      = "taint"

	// ScaleDownDisabled is the annotation that keeps the autoscaler from removing a node.
	ScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	// LeavingTaint is the one mark for which every autoscaler leaves a Node out of its count of unready ones.
	LeavingTaint = "ToBeDeletedByClusterAutoscaler"
)

// halted reports whether a node is to be held.
func (p *Provider) halted(in *instance) bool {
	switch m, power := p.vms.get(in.Machine), p.vm(in.Machine).power; {
	case in.Parked, in.phase() == Stopped, power.interrupted(), power == PowerDeleted, len(m.MountErrors) > 0:
		return true
	default:
		return (power == PowerAbsent || p.host.listing[m.Name] == PowerUnknown) && !NodeReady(p.nodes[m.Name])
	}
}

// followHold hides a node from the autoscaler from when it halts until its Node is released.
func (p *Provider) followHold(in *instance) {
	hidden := p.halted(in) || held(p.nodes[in.Machine])
	// A new process knows nothing of the VM before its first listing.
	if hidden != in.Hidden && (hidden || p.host.listing != nil) {
		p.instances.edit(in.ID).Hidden = hidden
	}
}

// obstacle says why a node will not come back by itself, if it will not.
func (p *Provider) obstacle(in *instance) string {
	if !in.established() {
		return ""
	}
	switch m, vm := p.vms.get(in.Machine), p.vm(in.Machine); {
	case vm.power == PowerDeleted:
		return fmt.Sprintf("its VM is deleted; 'multipass recover %s' brings it back, and 'node delete' purges it", m.Name)
	case vm.power == PowerUnknown && in.Hidden && !vm.guest.busy() && p.clock.now-vm.powerSince > p.timeouts().Boot():
		return "Multipass does not know its VM's state; 'node stop' and 'node start' restart it, and 'node delete' removes it"
	case len(m.MountErrors) > 0 && vm.power == PowerRunning && !in.Waking && !in.Parked && vm.guest.activity != startActivity:
		return "it lacks a mount that it was made with, and takes no pods; mend that and run 'node stop' and 'node start', or run 'node delete': " + m.MountErrors[0]
	}
	return ""
}

func held(node *corev1.Node) bool {
	return node != nil && metav1.HasAnnotation(node.ObjectMeta, heldAnnotation)
}

// secured reports whether hold would change nothing.
func secured(node *corev1.Node) bool {
	return held(node) && node.Spec.Unschedulable && node.Annotations[ScaleDownDisabled] == "true" &&
		slices.ContainsFunc(node.Spec.Taints, hasKey(LeavingTaint))
}

func hold(node *corev1.Node) {
	changes := strings.Fields(node.Annotations[heldAnnotation])
	if !node.Spec.Unschedulable {
		node.Spec.Unschedulable = true
		changes = append(changes, heldCordon)
	}
	if node.Annotations[ScaleDownDisabled] != "true" {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, ScaleDownDisabled, "true")
		changes = append(changes, heldScaleDown)
	}
	if !slices.ContainsFunc(node.Spec.Taints, hasKey(LeavingTaint)) {
		since := strconv.FormatInt(time.Now().Unix(), 10)
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: LeavingTaint, Value: since, Effect: corev1.TaintEffectNoSchedule})
		changes = append(changes, heldTaint)
	}
	slices.Sort(changes)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, heldAnnotation, strings.Join(slices.Compact(changes), " "))
}

// release undoes hold.
func release(node *corev1.Node) {
	changes := strings.Fields(node.Annotations[heldAnnotation])
	if slices.Contains(changes, heldCordon) {
		node.Spec.Unschedulable = false
	}
	if slices.Contains(changes, heldScaleDown) {
		delete(node.Annotations, ScaleDownDisabled)
	}
	if slices.Contains(changes, heldTaint) {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, hasKey(LeavingTaint))
	}
	delete(node.Annotations, heldAnnotation)
}
