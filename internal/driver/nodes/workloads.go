package nodes

import (
	"context"
	"path"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/marks"
)

// Workloads lists the pods and volumes once, whatever the number of Nodes.
func (c *Cluster) Workloads(ctx context.Context, ownPods string) (map[string]provider.Workload, error) {
	own, err := labels.Parse(ownPods)
	if err != nil {
		return nil, err
	}
	pods, err := c.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!="})
	if err != nil {
		return nil, err
	}
	volumes, err := c.localVolumes(ctx)
	if err != nil {
		return nil, err
	}
	workloads := map[string]provider.Workload{}
	for node, data := range volumes.pinned {
		workloads[node] = provider.Workload{Data: data}
	}
	for _, pod := range pods.Items {
		if marks.OfDaemonSet(&pod) || marks.Mirror(&pod) {
			continue
		}
		workload := workloads[pod.Spec.NodeName]
		if own.Empty() || !own.Matches(labels.Set(pod.Labels)) {
			workload.Data = append(workload.Data, volumes.dataOf(&pod)...)
		}
		if !marks.Finished(&pod) {
			workload.Pods++
		}
		workloads[pod.Spec.NodeName] = workload
	}
	return workloads, nil
}

// dataOf returns what a pod would lose with its node. One that nothing makes again loses itself, and one that
// has finished only what it has left in the node's directories.
func (v volumes) dataOf(pod *corev1.Pod) (data []provider.Data) {
	name := pod.Namespace + "/" + pod.Name
	switch {
	case pod.Annotations[marks.SafeToEvict] == "true":
		return nil
	case !marks.Finished(pod) && (pod.Annotations[marks.SafeToEvict] == "false" || metav1.GetControllerOf(pod) == nil):
		return []provider.Data{{Holder: name}}
	}
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			if dir, local := v.unpinned[pod.Namespace+"/"+claim.ClaimName]; local {
				data = append(data, provider.Data{Holder: provider.ClaimPrefix + pod.Namespace + "/" + claim.ClaimName, HostPath: dir})
			}
		} else if volume.HostPath != nil && marks.IsLocalStorage(pod, volume) {
			data = append(data, provider.Data{Holder: name, HostPath: path.Clean(volume.HostPath.Path)})
		} else if marks.IsLocalStorage(pod, volume) && !marks.Finished(pod) {
			data = append(data, provider.Data{Holder: name})
		}
	}
	return data
}
