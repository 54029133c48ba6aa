package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// The kinds that are told apart by name.
const (
	KindPod                   = "Pod"
	KindDeployment            = "Deployment"
	KindStatefulSet           = "StatefulSet"
	KindDaemonSet             = "DaemonSet"
	KindReplicaSet            = "ReplicaSet"
	KindReplicationController = "ReplicationController"
	KindHPA                   = "HorizontalPodAutoscaler"
	KindJob                   = "Job"
)

// Entry is what is left of one object.
type Entry struct {
	Ref
	// Value is nil if nothing of the object matters.
	Value any
	// Autoscaler is set if the object runs cluster-autoscaler.
	Autoscaler *Autoscaler
}

type (
	cronJob   struct{}
	otherKind struct{}
)

// Other stands for an object of a kind that is not read.
func Other(kind string) Entry { return Entry{Kind: kind, Value: otherKind{}} }

// Reduce may take parts of the object for its own. It is safe for concurrent use.
func Reduce(kind string, object metav1.Object) (Entry, error) {
	entry := Entry{Kind: kind, Name: object.GetName(), Namespace: cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)}
	// Names end up in steps, where a stray word would change the meaning.
	if len(validation.IsDNS1123Subdomain(entry.Name)) > 0 || len(validation.IsDNS1123Label(entry.Namespace)) > 0 {
		return entry, errors.New("its name or namespace is missing, or is not one that Kubernetes allows")
	}
	var err error
	meta := metav1.ObjectMeta{Name: entry.Name, Namespace: entry.Namespace}
	switch object := object.(type) {
	case *corev1.Node:
		entry.Namespace = ""
		entry.Value, err = reduceNode(object)
	case *corev1.Namespace:
		entry.Namespace, entry.Value = "", &corev1.Namespace{Name: object.Name, Labels: object.Labels}
	case *schedulingv1.PriorityClass:
		entry.Namespace = ""
		entry.Value = &schedulingv1.PriorityClass{
			Name: object.Name, Value: object.Value, GlobalDefault: object.GlobalDefault, PreemptionPolicy: object.PreemptionPolicy,
		}
	case *corev1.Pod:
		err = entry.setPod(object)
	case *appsv1.Deployment, *appsv1.StatefulSet, *appsv1.DaemonSet, *appsv1.ReplicaSet, *corev1.ReplicationController, *batchv1.Job:
		err = entry.setController(object)
	case *policyv1.PodDisruptionBudget:
		entry.Value = &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: object.Spec}
	case *autoscalingv2.HorizontalPodAutoscaler:
		entry.Value = &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: meta, Spec: object.Spec, Status: object.Status}
	case *autoscalingv1.HorizontalPodAutoscaler:
		entry.Value = upgradeHPA(meta, object)
	case *corev1.ConfigMap:
		if data := Only(object.Data, func(key string) bool { return key == StatusKey || key == PrioritiesKey }); data != nil {
			entry.Value = &corev1.ConfigMap{ObjectMeta: meta, Data: data}
		}
	case *batchv1.CronJob:
		entry.Value = cronJob{}
	case *metav1.PartialObjectMetadata:
		if group, found := reduceMachineGroup(entry.Ref, object.Annotations); found {
			entry.Value = group
		}
	}
	return entry, err
}

// The annotations with which Cluster API names a Node's owner.
const (
	MachineOwnerKind = "cluster.x-k8s.io/owner-kind"
	MachineOwnerName = "cluster.x-k8s.io/owner-name"
)

// AutoscalerPrefix starts the annotations that steer the autoscaler.
const AutoscalerPrefix = "cluster-autoscaler.kubernetes.io/"

func reduceNode(node *corev1.Node) (*corev1.Node, error) {
	if node.Status.Capacity.Cpu().Sign() <= 0 || node.Status.Capacity.Memory().Sign() <= 0 {
		return nil, errors.New("its status has no capacity of CPU and memory; the dump may have been cut short")
	}
	kept := &corev1.Node{Name: node.Name, Labels: node.Labels}
	kept.Annotations = Only(node.Annotations, func(key string) bool {
		return key == MachineOwnerKind || key == MachineOwnerName || strings.HasPrefix(key, AutoscalerPrefix)
	})
	kept.Spec.Taints, kept.Spec.Unschedulable = node.Spec.Taints, node.Spec.Unschedulable
	kept.Status.Capacity, kept.Status.Allocatable = node.Status.Capacity, maps.Clone(node.Status.Capacity)
	maps.Copy(kept.Status.Allocatable, node.Status.Allocatable)
	return kept, nil
}

// MachineGroup is an object of Cluster API that the autoscaler may scale.
type MachineGroup struct {
	Ref
	Min, Max int
}

func reduceMachineGroup(ref Ref, annotations map[string]string) (*MachineGroup, bool) {
	const prefix = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-"
	group := &MachineGroup{Ref: ref}
	_, err := fmt.Sscanf(annotations[prefix+"min-size"]+":"+annotations[prefix+"max-size"], "%d:%d", &group.Min, &group.Max)
	return group, err == nil
}

func upgradeHPA(meta metav1.ObjectMeta, old *autoscalingv1.HorizontalPodAutoscaler) *autoscalingv2.HorizontalPodAutoscaler {
	hpa := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: meta}
	hpa.Spec.ScaleTargetRef = autoscalingv2.CrossVersionObjectReference(old.Spec.ScaleTargetRef)
	hpa.Spec.MinReplicas, hpa.Spec.MaxReplicas = old.Spec.MinReplicas, old.Spec.MaxReplicas
	if percent := old.Spec.TargetCPUUtilizationPercentage; percent != nil {
		hpa.Spec.Metrics = []autoscalingv2.MetricSpec{CPUTarget(*percent)}
	}
	hpa.Status.CurrentReplicas = old.Status.CurrentReplicas
	if percent := old.Status.CurrentCPUUtilizationPercentage; percent != nil {
		current := &autoscalingv2.ResourceMetricStatus{Name: corev1.ResourceCPU, Current: autoscalingv2.MetricValueStatus{AverageUtilization: percent}}
		hpa.Status.CurrentMetrics = []autoscalingv2.MetricStatus{{Type: autoscalingv2.ResourceMetricSourceType, Resource: current}}
	}
	return hpa
}

// CPUTarget is the metric of an HPA that aims at a share of the requested CPU.
func CPUTarget(percent int32) autoscalingv2.MetricSpec {
	target := autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: &percent}
	return autoscalingv2.MetricSpec{
		Type:     autoscalingv2.ResourceMetricSourceType,
		Resource: &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: target},
	}
}

// Only returns the entries whose keys are wanted, or nil if there are none.
func Only(all map[string]string, wanted func(key string) bool) (kept map[string]string) {
	for key, value := range all {
		if wanted(key) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}
