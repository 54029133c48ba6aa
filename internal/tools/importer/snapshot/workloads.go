package snapshot

import (
	"errors"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"multipass-autoscaler/provider/marks"
)

var (
	errNoContainers = errors.New("it has no containers; the dump may have been cut short")
	errNoSelector   = errors.New("it has no selector; make the dump with kubectl get")
)

// Pod is a pod that runs, waits or has ended.
type Pod struct {
	Ref
	// Owner is zero for a bare pod.
	Owner    Ref
	Node     string
	Labels   map[string]string
	Template *Template
	Mirror   bool
	// Ending is set for a pod that has finished, or is being deleted.
	Ending bool
	// Ran is how long the containers of a finished pod took.
	Ran time.Duration
}

// Controller is an object with a pod template.
type Controller struct {
	Ref
	Owner           Ref
	Replicas, Ready int32
	Selector        *metav1.LabelSelector
	Labels          map[string]string
	Template        *Template
	PodManagement   appsv1.PodManagementPolicyType
	Job             Job
}

// Job is what only a Job has.
type Job struct {
	Completions, BackoffLimit *int32
	Active                    int32
	Suspended, Ended, Failed  bool
}

func (e *Entry) setPod(pod *corev1.Pod) error {
	if len(pod.Spec.Containers) == 0 {
		return errNoContainers
	}
	kept := &Pod{
		Ref: e.Ref, Owner: e.ownerOf(pod), Node: pod.Spec.NodeName, Labels: pod.Labels,
		Mirror: marks.Mirror(pod), Ending: marks.Finished(pod) || pod.DeletionTimestamp != nil,
	}
	if marks.Finished(pod) {
		kept.Ran = runTime(pod)
	}
	if !kept.Ending {
		e.Autoscaler = findAutoscaler(e.Ref, &pod.Spec)
	}
	// Neither of these was chosen by the pod's author.
	pod.Spec.NodeName = ""
	if marks.OfDaemonSet(pod) && pod.Spec.Affinity != nil {
		pod.Spec.Affinity.NodeAffinity = nil
	}
	kept.Template, e.Value = newTemplate(pod), kept
	return nil
}

func runTime(pod *corev1.Pod) (longest time.Duration) {
	for _, status := range pod.Status.ContainerStatuses {
		if ended := status.State.Terminated; ended != nil && !ended.StartedAt.IsZero() {
			longest = max(longest, ended.FinishedAt.Sub(ended.StartedAt.Time), time.Second)
		}
	}
	return longest
}

func (e *Entry) ownerOf(object metav1.Object) Ref {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil || len(validation.IsDNS1123Subdomain(owner.Name)) > 0 {
		return Ref{}
	}
	return Ref{Kind: qualified(owner.Kind, owner.APIVersion), Namespace: e.Namespace, Name: owner.Name}
}

// TargetOf returns what an HPA scales.
func TargetOf(hpa *autoscalingv2.HorizontalPodAutoscaler) Ref {
	target := hpa.Spec.ScaleTargetRef
	return Ref{Kind: qualified(target.Kind, target.APIVersion), Namespace: hpa.Namespace, Name: target.Name}
}

// qualified tells a custom kind from a built-in one of the same name, such as Volcano's Job, by its API group.
func qualified(kind, apiVersion string) string {
	if group, _, _ := strings.Cut(apiVersion, "/"); strings.Contains(group, ".") {
		return kind + "." + group
	}
	return kind
}

func (e *Entry) setController(object metav1.Object) error {
	c := &Controller{Ref: e.Ref, Owner: e.ownerOf(object)}
	var template corev1.PodTemplateSpec
	var replicas *int32
	switch object := object.(type) {
	case *appsv1.Deployment:
		template, replicas, c.Selector, c.Ready = object.Spec.Template, object.Spec.Replicas, object.Spec.Selector, object.Status.ReadyReplicas
	case *appsv1.StatefulSet:
		template, replicas, c.Selector, c.Ready = object.Spec.Template, object.Spec.Replicas, object.Spec.Selector, object.Status.ReadyReplicas
		c.PodManagement = object.Spec.PodManagementPolicy
		if len(object.Spec.VolumeClaimTemplates) > 0 {
			template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}})
		}
	case *appsv1.DaemonSet:
		template, c.Selector = object.Spec.Template, object.Spec.Selector
	case *appsv1.ReplicaSet:
		template, replicas, c.Selector = object.Spec.Template, object.Spec.Replicas, object.Spec.Selector
	case *corev1.ReplicationController:
		template, replicas = ptr.Deref(object.Spec.Template, template), object.Spec.Replicas
		c.Selector = &metav1.LabelSelector{MatchLabels: object.Spec.Selector}
	case *batchv1.Job:
		template, replicas, c.Job = object.Spec.Template, object.Spec.Parallelism, reduceJob(object)
	}
	if len(template.Spec.Containers) == 0 {
		return errNoContainers
	}
	if c.Kind != KindJob && (c.Selector == nil || len(c.Selector.MatchLabels)+len(c.Selector.MatchExpressions) == 0) {
		return errNoSelector
	}
	c.Replicas, c.Labels = ptr.Deref(replicas, 1), template.Labels
	if c.Replicas > 0 && c.Kind != KindReplicaSet && c.Kind != KindJob {
		e.Autoscaler = findAutoscaler(e.Ref, &template.Spec)
	}
	c.Template, e.Value = newTemplate(&corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}), c
	return nil
}

func reduceJob(job *batchv1.Job) Job {
	is := func(state batchv1.JobConditionType) bool {
		return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Type == state && c.Status == corev1.ConditionTrue
		})
	}
	return Job{
		Completions: job.Spec.Completions, BackoffLimit: job.Spec.BackoffLimit, Active: job.Status.Active,
		Suspended: ptr.Deref(job.Spec.Suspend, false), Ended: is(batchv1.JobComplete) || is(batchv1.JobFailed), Failed: is(batchv1.JobFailed),
	}
}
