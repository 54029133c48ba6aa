package nodes

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/provider"
)

const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"

// Workloads lists the pods once, whatever the number of Nodes.
func (c *Cluster) Workloads(ctx context.Context) (map[string]provider.Workload, error) {
	pods, err := c.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{
		FieldSelector: "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed",
	})
	if err != nil {
		return nil, err
	}
	workloads := map[string]provider.Workload{}
	for _, pod := range pods.Items {
		owner := metav1.GetControllerOf(&pod)
		if owner != nil && owner.Kind == "DaemonSet" || metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) {
			continue
		}
		name, workload := pod.Namespace+"/"+pod.Name, workloads[pod.Spec.NodeName]
		workload.Pods++
		switch {
		case pod.Annotations[safeToEvict] == "true":
		case slices.ContainsFunc(pod.Spec.Volumes, mayBeLocal):
			workload.LocalData = append(workload.LocalData, name)
		case owner == nil:
			workload.Unowned = append(workload.Unowned, name)
		}
		if reason := pin(&pod); reason != "" {
			workload.Pin = cmp.Or(workload.Pin, "pod "+name+" "+reason)
		}
		workloads[pod.Spec.NodeName] = workload
	}
	return workloads, nil
}

func onNodeDisk(volume corev1.Volume) bool {
	return volume.HostPath != nil || volume.EmptyDir != nil && volume.EmptyDir.Medium != corev1.StorageMediumMemory
}

// mayBeLocal counts claims too: on a laptop, their volumes are nearly always directories on the node.
func mayBeLocal(volume corev1.Volume) bool {
	return onNodeDisk(volume) || volume.PersistentVolumeClaim != nil
}

// pin says why the autoscaler would refuse to evict the pod, if it would.
func pin(pod *corev1.Pod) string {
	switch {
	case pod.Annotations[safeToEvict] == "true":
		return ""
	case pod.Annotations[safeToEvict] == "false":
		return "is marked as not safe to evict"
	case metav1.GetControllerOf(pod) == nil:
		return "has no controller"
	case slices.ContainsFunc(pod.Spec.Volumes, onNodeDisk) && pod.Annotations[safeToEvict+"-local-volumes"] == "":
		return "has local storage"
	case pod.Namespace == metav1.NamespaceSystem:
		return "is a system pod"
	}
	return ""
}
