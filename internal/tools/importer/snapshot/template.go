package snapshot

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"multipass-autoscaler/provider/marks"
)

// placeholder stands for every image, and for every path on a host.
const placeholder = "imported"

// What a Template can lose.
const (
	LostClaims         = "Volume claims, which cannot bind in the sandbox; their pods are free to change zones"
	LostResourceClaims = "ResourceClaims; their pods run without the devices"
	LostScheduler      = "Custom schedulers; the default one places their pods"
	LostHostName       = "Rules that name a host; their pods may run on other nodes"
	LostGates          = "Scheduling gates; their pods are scheduled at once"
)

// TemplateID is the same for Templates that are alike.
type TemplateID [sha256.Size]byte

// Template is all that bears on where a pod runs, except for its labels. It is shared, and must not be changed.
type Template struct {
	ID          TemplateID
	Annotations map[string]string
	Spec        corev1.PodSpec
	Lost        []string
	// Pinned is set if a rule that was lost kept the pod to some hosts.
	Pinned bool
}

// newTemplate copies field by field, so that nothing gets through that is not named here.
func newTemplate(pod *corev1.Pod) *Template {
	from := &pod.Spec
	t := &Template{
		Annotations: Only(pod.Annotations, func(key string) bool { return strings.HasPrefix(key, AutoscalerPrefix) }),
		Spec: corev1.PodSpec{
			InitContainers:    reduceContainers(from.InitContainers, from.HostNetwork),
			Containers:        reduceContainers(from.Containers, from.HostNetwork),
			Resources:         reducePodResources(pod),
			Tolerations:       slices.DeleteFunc(slices.Clone(from.Tolerations), isDefaultToleration),
			PriorityClassName: from.PriorityClassName,
			Priority:          from.Priority,
			PreemptionPolicy:  from.PreemptionPolicy,
		},
	}
	addOverhead(&t.Spec, from.Overhead)
	t.keepPlacement(from)
	t.keepVolumes(pod)
	t.lose(LostResourceClaims, len(from.ResourceClaims) > 0)
	t.lose(LostScheduler, from.SchedulerName != "" && from.SchedulerName != corev1.DefaultSchedulerName)
	t.lose(LostGates, len(from.SchedulingGates) > 0)

	encoded, _ := t.Spec.Marshal() // It fails only for a buffer that is too small, and it makes its own.
	t.ID = sha256.Sum256(fmt.Append(encoded, t.Annotations, t.Lost, t.Pinned))
	return t
}

func (t *Template) lose(what string, had bool) {
	if had && !slices.Contains(t.Lost, what) {
		t.Lost = append(t.Lost, what)
	}
}

// isDefaultToleration is true for those that the sandbox's API server adds again.
func isDefaultToleration(t corev1.Toleration) bool {
	return (t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable) && ptr.Deref(t.TolerationSeconds, 0) == 300
}

// keepVolumes keeps those that stop the autoscaler from removing a node.
func (t *Template) keepVolumes(pod *corev1.Pod) {
	for _, volume := range pod.Spec.Volumes {
		t.lose(LostClaims, volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil)
		switch {
		case !marks.IsLocalStorage(pod, volume):
		case volume.HostPath != nil:
			t.Spec.Volumes = append(t.Spec.Volumes, corev1.Volume{Name: volume.Name, HostPath: &corev1.HostPathVolumeSource{Path: "/" + placeholder}})
		default:
			t.Spec.Volumes = append(t.Spec.Volumes, corev1.Volume{Name: volume.Name, EmptyDir: &corev1.EmptyDirVolumeSource{}})
		}
	}
}
