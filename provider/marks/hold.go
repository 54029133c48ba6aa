package marks

import (
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// ScaleDownDisabled is the annotation that keeps the autoscaler from removing a node.
	ScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	// LeavingTaint is the one mark for which every autoscaler leaves a Node out of its count of unready ones.
	LeavingTaint = "ToBeDeletedByClusterAutoscaler"

	// heldAnnotation lists what we did to a held node, so that we undo nothing of the user's.
	heldAnnotation = "multipass-autoscaler.io/held"
	heldCordon     = "cordon"
	heldScaleDown  = "scale-down"
	heldTaint      = "taint"
)

// Held reports whether Release would change anything.
func Held(node *corev1.Node) bool {
	return node != nil && metav1.HasAnnotation(node.ObjectMeta, heldAnnotation)
}

// Secured reports whether Hold would change nothing.
func Secured(node *corev1.Node) bool {
	return Held(node) && node.Spec.Unschedulable && node.Annotations[ScaleDownDisabled] == "true" && HasTaint(node, LeavingTaint)
}

// DisableScaleDown reports whether it was the one to do so. If not, the mark is somebody else's to remove.
func DisableScaleDown(node *corev1.Node) (changed bool) {
	changed = node.Annotations[ScaleDownDisabled] != "true"
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, ScaleDownDisabled, "true")
	return changed
}

// Hold keeps pods off a Node, and keeps the autoscaler from counting or removing it.
func Hold(node *corev1.Node) {
	changes := strings.Fields(node.Annotations[heldAnnotation])
	if !node.Spec.Unschedulable {
		node.Spec.Unschedulable = true
		changes = append(changes, heldCordon)
	}
	if DisableScaleDown(node) {
		changes = append(changes, heldScaleDown)
	}
	if !HasTaint(node, LeavingTaint) {
		since := strconv.FormatInt(time.Now().Unix(), 10)
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: LeavingTaint, Value: since, Effect: corev1.TaintEffectNoSchedule})
		changes = append(changes, heldTaint)
	}
	slices.Sort(changes)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, heldAnnotation, strings.Join(slices.Compact(changes), " "))
}

// unreachable evicts each pod when its toleration runs out. The controller manager removes it once the Node is Ready.
var unreachable = corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}

// Evicting reports whether a Node has the taint of Strand.
func Evicting(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return unreachable.MatchTaint(&t) })
}

// Strand holds a silent Node, and taints it as the controller manager would. That evicts nothing in a small cluster
// of which most nodes are silent, as they are when the larger of two hosts sleeps.
func Strand(node *corev1.Node) {
	if Hold(node); Silent(node) && !Evicting(node) {
		taint := unreachable
		taint.TimeAdded = new(metav1.Now())
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
}

// Release undoes Hold.
func Release(node *corev1.Node) {
	changes := strings.Fields(node.Annotations[heldAnnotation])
	if slices.Contains(changes, heldCordon) {
		node.Spec.Unschedulable = false
	}
	if slices.Contains(changes, heldScaleDown) {
		delete(node.Annotations, ScaleDownDisabled)
	}
	if slices.Contains(changes, heldTaint) {
		removeTaint(node, LeavingTaint)
	}
	delete(node.Annotations, heldAnnotation)
}
