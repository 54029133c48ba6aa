package importer

import (
	"maps"
	"math"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"multipass-autoscaler/internal/tools/importer/snapshot"
)

const defaultCPUPercent = 80

// load is what all of a workload's pods use together, in cores and bytes.
type load map[corev1.ResourceName]float64

func (l load) String() string {
	var parts []string
	if cores, has := l[corev1.ResourceCPU]; has {
		parts = append(parts, resource.NewMilliQuantity(int64(math.Round(cores*1000)), resource.DecimalSI).String()+" cpu")
	}
	if bytes, has := l[corev1.ResourceMemory]; has {
		parts = append(parts, resource.NewQuantity(int64(bytes)>>20<<20, resource.BinarySI).String()+" memory")
	}
	return strings.Join(parts, " and ")
}

func (l load) times(factor float64) load {
	scaled := load{}
	for name, amount := range l {
		scaled[name] = amount * factor
	}
	return scaled
}

func (p *plan) attachHPAs() {
	for _, original := range p.found.HPAs.Sorted() {
		name := original.Namespace + "/" + original.Name
		metrics := original.Spec.Metrics
		if len(metrics) == 0 {
			metrics = []autoscalingv2.MetricSpec{snapshot.CPUTarget(defaultCPUPercent)}
		}
		served := filter(metrics, func(m autoscalingv2.MetricSpec) bool {
			return m.Resource != nil && (m.Resource.Name == corev1.ResourceCPU || m.Resource.Name == corev1.ResourceMemory)
		})
		w := p.workloadOf[snapshot.TargetOf(original)]
		switch {
		case w == nil || !w.isScalable() || w.hpa != nil:
			p.lost.add("HPAs whose target is not an imported Deployment or StatefulSet, or has another HPA", name)
			continue
		case served == nil:
			p.lost.add("HPAs on custom, external or container metrics; their workloads keep their size", name)
			continue
		}
		w.hpa = &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: original.ObjectMeta, Spec: original.Spec}
		w.hpa.Spec.Metrics, w.hpa.Spec.MinReplicas = served, new(max(ptr.Deref(original.Spec.MinReplicas, 1), 1))
		w.hpa.Spec.ScaleTargetRef = autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: w.Kind, Name: w.Name}

		w.load, w.lostMetrics = w.holdingLoad(w.Replicas), len(served) < len(metrics)
		measured := w.measuredLoad(original.Status)
		if w.lostMetrics { // One of the others may be what holds it at its size.
			p.lost.add("The custom, external or container metrics of HPAs that also have others", name)
			measured = nil
		}
		if maps.Copy(w.load, measured); len(measured) < len(w.load) {
			p.guessed.add("These HPAs get the load that holds them at their present size", name)
		}
	}
}

func (w *workload) isScalable() bool {
	return w.Kind == snapshot.KindDeployment || w.Kind == snapshot.KindStatefulSet
}

func (w *workload) holdingLoad(replicas int32) load {
	each := load{}
	for _, metric := range w.hpa.Spec.Metrics {
		target := metric.Resource.Target
		each[metric.Resource.Name] = w.usage(metric.Resource.Name, target.AverageValue, target.AverageUtilization)
	}
	return each.times(float64(replicas))
}

// recordedLoad follows the real HPA's decision if a lost metric may have made it, as the measured load could then be far lower.
func (w *workload) recordedLoad(status autoscalingv2.HorizontalPodAutoscalerStatus) load {
	switch {
	case !w.lostMetrics:
		return w.measuredLoad(status)
	case status.DesiredReplicas == 0:
		return nil
	}
	return w.holdingLoad(max(status.DesiredReplicas-w.elsewhere, 0))
}

// measuredLoad has only what the sandbox's HPA goes by. A status has the mean over the pods that are Ready.
func (w *workload) measuredLoad(status autoscalingv2.HorizontalPodAutoscalerStatus) load {
	each := load{}
	for _, metric := range status.CurrentMetrics {
		if metric.Resource != nil && slices.ContainsFunc(w.hpa.Spec.Metrics, func(m autoscalingv2.MetricSpec) bool { return m.Resource.Name == metric.Resource.Name }) {
			current := metric.Resource.Current
			each[metric.Resource.Name] = w.usage(metric.Resource.Name, current.AverageValue, current.AverageUtilization)
		}
	}
	pods := status.CurrentReplicas
	if w.Ready > 0 {
		pods = min(pods, w.Ready)
	}
	if pods == 0 {
		return nil
	}
	return each.times(float64(max(pods-w.elsewhere, 0)))
}

// usage is that of one pod.
func (w *workload) usage(name corev1.ResourceName, amount *resource.Quantity, percent *int32) float64 {
	if amount != nil {
		return amount.AsApproximateFloat64()
	}
	request := w.Template.RunningRequests()[name]
	return request.AsApproximateFloat64() * float64(ptr.Deref(percent, 0)) / 100
}
