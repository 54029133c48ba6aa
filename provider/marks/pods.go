package marks

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The annotations with which a pod tells the autoscaler what may be lost.
const (
	SafeToEvict        = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	SafeToEvictVolumes = SafeToEvict + "-local-volumes"
)

// IsLocalStorage follows the autoscaler's rule.
func IsLocalStorage(pod *corev1.Pod, volume corev1.Volume) bool {
	local := volume.HostPath != nil || volume.EmptyDir != nil && volume.EmptyDir.Medium != corev1.StorageMediumMemory
	return local && !slices.Contains(strings.Split(pod.Annotations[SafeToEvictVolumes], ","), volume.Name)
}

// Finished reports whether a pod will not run again.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// OfDaemonSet reports whether a pod's controller is one.
func OfDaemonSet(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

// Mirror reports whether a pod only shows one that a kubelet runs from a file.
func Mirror(pod *corev1.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey)
}
