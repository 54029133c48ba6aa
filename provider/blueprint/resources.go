package blueprint

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"multipass-autoscaler/internal/base/config"
)

// Reserved is the difference between a node's capacity and what it offers to pods.
type Reserved struct {
	MilliCPU int64
	// Memory and Storage take the node's capacity, because thresholds can be percentages.
	Memory  func(capacity int64) int64
	Storage func(capacity int64) int64
	MaxPods int64
	// PodsPerCore is zero for no limit.
	PodsPerCore int64
}

// DefaultReserved is what a kubelet keeps from pods unless it is told otherwise.
func DefaultReserved() Reserved {
	return Reserved{
		Memory:  func(int64) int64 { return int64(100 * config.MiB) },
		Storage: func(capacity int64) int64 { return int64(float64(capacity) * float64(float32(0.1))) },
		MaxPods: 110,
	}
}

// resources is what a node has, or offers to pods.
type resources struct {
	MilliCPU int64 `json:"milliCPU"`
	Memory   int64 `json:"memory"`
	Storage  int64 `json:"storage"`
	Pods     int64 `json:"pods"`
}

func (r resources) atMost(limit resources) resources {
	return resources{min(r.MilliCPU, limit.MilliCPU), min(r.Memory, limit.Memory), min(r.Storage, limit.Storage), min(r.Pods, limit.Pods)}
}

func resourcesOf(list corev1.ResourceList) resources {
	return resources{list.Cpu().MilliValue(), list.Memory().Value(), list.StorageEphemeral().Value(), list.Pods().Value()}
}

func (r resources) list() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(max(r.MilliCPU, 0), resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(max(r.Memory, 0), resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(max(r.Storage, 0), resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(r.Pods, resource.DecimalSI),
	}
}

// allocatable returns what a kubelet offers on a guest of this size.
func (r Reserved) allocatable(guest resources) resources {
	pods := r.MaxPods
	if r.PodsPerCore > 0 {
		pods = min(pods, r.PodsPerCore*guest.MilliCPU/1000)
	}
	return resources{guest.MilliCPU - r.MilliCPU, guest.Memory - r.Memory(guest.Memory), guest.Storage - r.Storage(guest.Storage), pods}
}

// Offer returns what the kubelet of a guest with all of its VM's size would report.
func (r Reserved) Offer(shape config.Shape) (capacity, allocatable corev1.ResourceList) {
	guest := resources{MilliCPU: int64(shape.CPUs) * 1000, Memory: int64(shape.Memory), Storage: int64(shape.Disk)}
	offered := r.allocatable(guest)
	guest.Pods = offered.Pods
	return guest.list(), offered.list()
}
