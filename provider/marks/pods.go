package marks

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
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
