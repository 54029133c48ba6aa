package blueprint

import (
	"cmp"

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
	// System is the kubelet's setting systemReserved, which is a part of the above.
	System map[string]string
	// PinsCPUs is set if MilliCPU comes from a list of CPUs, which no amount overrides.
	PinsCPUs bool
	// Simulated is set where a guest has all of its VM's size.
	Simulated bool
}

// For applies a group's own settings.
func (r Reserved) For(g config.NodeGroup) Reserved {
	fixed := func(name corev1.ResourceName, otherwise func(int64) int64) func(int64) int64 {
		if amount, set := g.Reserved[name]; set {
			return func(int64) int64 { return amount.Value() }
		}
		return otherwise
	}
	if amount, set := g.Reserved[corev1.ResourceCPU]; set {
		r.MilliCPU = amount.MilliValue()
	}
	memory := fixed(corev1.ResourceMemory, r.Memory)
	r.Memory = func(capacity int64) int64 { return memory(capacity) + int64(g.Resources.HugePages()) }
	r.Storage = fixed(corev1.ResourceEphemeralStorage, r.Storage)
	r.MaxPods = cmp.Or(int64(g.MaxPods), r.MaxPods)
	return r
}

// SystemReserved returns the value of that setting with which a kubelet keeps what a group has reserved in all.
// An amount is negative if its other settings keep more than that already.
func (r Reserved) SystemReserved(g config.NodeGroup) config.Resources {
	guest := r.guest(g.Shape)
	kept := resources{MilliCPU: r.MilliCPU, Memory: r.Memory(guest.Memory), Storage: r.Storage(guest.Storage)}.list()
	system := config.Resources{}
	for name, text := range r.System {
		system[corev1.ResourceName(name)], _ = config.ParseQuantity(text) // The kubelet refuses a bad one.
	}
	for name, wanted := range g.Reserved {
		amount := system[name]
		amount.Add(wanted)
		amount.Sub(kept[name])
		system[name] = amount
	}
	return system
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

// What a guest loses of its VM's size, rounded up: a template that promises too much makes the
// autoscaler order nodes that the pod does not fit.
const (
	kernelMemory        = 48 * config.MiB
	kernelMemoryPercent = 5
	bootPartitions      = 1280 * config.MiB
	fileSystemPercent   = 6
)

// guest estimates what a VM's kubelet finds.
func (r Reserved) guest(shape config.Shape) resources {
	if !r.Simulated {
		shape.Memory -= shape.Memory*kernelMemoryPercent/100 + kernelMemory
		shape.Disk -= shape.Disk*fileSystemPercent/100 + bootPartitions
	}
	return resources{MilliCPU: int64(shape.CPUs) * 1000, Memory: int64(shape.Memory), Storage: int64(shape.Disk)}
}

// Offer returns what a node of a group would report, if its guest had all of its VM's size.
func (r Reserved) Offer(g config.NodeGroup) (capacity, allocatable corev1.ResourceList) {
	r.Simulated = true
	return r.offer(g, Measurement{})
}
