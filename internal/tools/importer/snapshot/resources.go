package snapshot

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

func reduceContainers(containers []corev1.Container, hostNetwork bool) (kept []corev1.Container) {
	for i := range containers {
		from := &containers[i]
		container := corev1.Container{Name: from.Name, Image: placeholder, Resources: reduceResources(from.Resources)}
		if from.RestartPolicy != nil && *from.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			container.RestartPolicy = from.RestartPolicy
		}
		for _, port := range from.Ports {
			if hostNetwork {
				port.HostPort = port.ContainerPort
			}
			if port.HostPort != 0 {
				port.Name = ""
				container.Ports = append(container.Ports, port)
			}
		}
		kept = append(kept, container)
	}
	return kept
}

// reduceResources lets a limit stand for a missing request, as the API server does.
func reduceResources(from corev1.ResourceRequirements) corev1.ResourceRequirements {
	kept := corev1.ResourceRequirements{Requests: corev1.ResourceList{}}
	maps.Copy(kept.Requests, from.Limits)
	maps.Copy(kept.Requests, from.Requests)
	for name, amount := range kept.Requests {
		if !CanOvercommit(name) {
			if kept.Limits == nil {
				kept.Limits = corev1.ResourceList{}
			}
			kept.Limits[name] = amount
		}
	}
	return kept
}

// CanOvercommit is false for huge pages and extended resources, whose limit must equal the request.
func CanOvercommit(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
}

func reducePodResources(pod *corev1.Pod) *corev1.ResourceRequirements {
	if pod.Spec.Resources == nil {
		return nil
	}
	kept := reduceResources(*pod.Spec.Resources)
	// A pod's limit stands for its request only if no container has one.
	for name := range resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{}) {
		if _, own := pod.Spec.Resources.Requests[name]; !own && CanOvercommit(name) {
			delete(kept.Requests, name)
		}
	}
	return &kept
}

// addOverhead makes it the first sidecar, which counts in the same way and needs no RuntimeClass.
func addOverhead(spec *corev1.PodSpec, overhead corev1.ResourceList) {
	if len(overhead) == 0 {
		return
	}
	spec.InitContainers = slices.Insert(spec.InitContainers, 0, corev1.Container{
		Name: "runtime-overhead", Image: placeholder, RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		Resources: reduceResources(corev1.ResourceRequirements{Requests: overhead}),
	})
	if spec.Resources != nil {
		for name, amount := range spec.Resources.Requests {
			amount.Add(overhead[name])
			spec.Resources.Requests[name] = amount
		}
	}
}

// Requests is what the scheduler sets aside for one pod.
func (t *Template) Requests() corev1.ResourceList {
	return resourcehelper.PodRequests(&corev1.Pod{Spec: t.Spec}, resourcehelper.PodResourcesOptions{})
}

// RunningRequests leaves out the init containers that end, as an HPA does.
func (t *Template) RunningRequests() corev1.ResourceList {
	running := *t
	running.Spec.InitContainers = slices.DeleteFunc(slices.Clone(t.Spec.InitContainers), func(c corev1.Container) bool { return c.RestartPolicy == nil })
	return running.Requests()
}
