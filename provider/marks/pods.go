package marks

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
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

// DeploymentOf names the Deployment behind a pod's ReplicaSet, if the pod's labels show that there is one.
func DeploymentOf(replicaSet string, podLabels map[string]string) (name string, found bool) {
	return strings.CutSuffix(replicaSet, "-"+podLabels[appsv1.DefaultDeploymentUniqueLabelKey])
}

// Workload returns a pod's controller, or the Deployment behind that. Both are empty for a bare pod.
func Workload(pod *corev1.Pod) (kind, name string) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return "", ""
	}
	if name, found := DeploymentOf(owner.Name, pod.Labels); found && owner.Kind == "ReplicaSet" {
		return "Deployment", name
	}
	return owner.Kind, owner.Name
}

// Mirror reports whether a pod only shows one that a kubelet runs from a file.
func Mirror(pod *corev1.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey)
}

// Refused reports whether the scheduler has turned a pod down.
func Refused(pod *corev1.Pod) bool { return Refusal(pod) != nil }

// Refusal is nil until a scheduler has failed to place the pod.
func Refusal(pod *corev1.Pod) *corev1.PodCondition {
	for i, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// Eviction says what has evicted a pod. One that is only cleared away after its node has gone was not evicted.
func Eviction(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue && condition.Reason != "DeletionByPodGC" {
			return cmp.Or(condition.Reason, string(condition.Type))
		}
	}
	return ""
}
