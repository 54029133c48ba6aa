package marks

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// KeptAnnotation names the claims for which we have disabled a Node's scale-down.
const KeptAnnotation = "multipass-autoscaler.io/kept-for"

// Keep returns the edit that keeps the autoscaler from removing a Node while it has claims, and no longer, or
// nil if none is due. Where somebody else has disabled the scale-down, the mark stays theirs.
func Keep(node *corev1.Node, claims string) func(*corev1.Node) {
	kept, disabled := node.Annotations[KeptAnnotation], node.Annotations[ScaleDownDisabled] == "true"
	switch {
	case claims == "" && kept != "":
		return func(node *corev1.Node) {
			delete(node.Annotations, KeptAnnotation)
			delete(node.Annotations, ScaleDownDisabled)
		}
	case claims != "" && (!disabled || kept != "" && kept != claims):
		return func(node *corev1.Node) {
			DisableScaleDown(node)
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, KeptAnnotation, claims)
		}
	default:
		return nil
	}
}
