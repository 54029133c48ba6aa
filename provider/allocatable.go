package provider

import (
	"maps"
	"reflect"
	"runtime"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/config"
)

// What a guest loses of its VM's size, rounded up: a template that promises too much makes the
// autoscaler order nodes that the pod does not fit.
const (
	kernelMemory        = 48 * config.MiB
	kernelMemoryPercent = 5
	bootPartitions      = 1280 * config.MiB
	fileSystemPercent   = 6
)

// DefaultReserved is what a kubelet keeps from pods unless it is told otherwise.
func DefaultReserved() Reserved {
	return Reserved{
		Memory:  func(int64) int64 { return int64(100 * config.MiB) },
		Storage: func(capacity int64) int64 { return capacity/10 + 1 },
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

func (r resources) list() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(max(r.MilliCPU, 0), resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(max(r.Memory, 0), resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(max(r.Storage, 0), resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(r.Pods, resource.DecimalSI),
	}
}

// measurement is what the newest real node of a group offered.
type measurement struct {
	Shape       config.Shape `json:"shape"`
	Arch        string       `json:"arch"`
	Allocatable resources    `json:"allocatable"`
}

// measure learns from a node that has just turned Ready.
func (p *Provider) measure(m *machine, node *corev1.Node) {
	offered := node.Status.Allocatable
	seen := measurement{Shape: m.Shape, Arch: node.Labels[corev1.LabelArchStable], Allocatable: resources{
		offered.Cpu().MilliValue(), offered.Memory().Value(), offered.StorageEphemeral().Value(), offered.Pods().Value(),
	}}
	if seen.Allocatable.Memory > 0 && seen != p.header().Measured[m.Group] {
		p.editHeader().Measured = with(p.header().Measured, m.Group, seen)
	}
}

func (p *Provider) defineTemplates() {
	reserved := DefaultReserved()
	if p.cluster != nil {
		reserved = p.cluster.Reserved()
	}
	for name, group := range p.groups {
		if template := group.templateNode(reserved, p.header().Measured[name]); !reflect.DeepEqual(template, group.template) {
			group.template = template
		}
	}
	p.publish()
}

func (g *groupPlan) templateNode(reserved Reserved, measured measurement) *corev1.Node {
	capacity := resources{
		MilliCPU: int64(g.CPUs) * 1000,
		Memory:   int64(g.Memory - g.Memory*kernelMemoryPercent/100 - kernelMemory),
		Storage:  int64(g.Disk - g.Disk*fileSystemPercent/100 - bootPartitions),
		Pods:     reserved.MaxPods,
	}
	allocatable := resources{
		MilliCPU: capacity.MilliCPU - reserved.MilliCPU,
		Memory:   capacity.Memory - reserved.Memory(capacity.Memory),
		Storage:  capacity.Storage - reserved.Storage(capacity.Storage),
		Pods:     capacity.Pods,
	}
	arch := runtime.GOARCH
	if measured.Arch != "" && measured.Shape == g.Shape {
		arch, allocatable = measured.Arch, allocatable.atMost(measured.Allocatable)
	}

	name := g.Name + "-template"
	labels := g.nodeLabels()
	maps.Copy(labels, map[string]string{
		corev1.LabelHostname: name,
		corev1.LabelOSStable: "linux", "beta.kubernetes.io/os": "linux",
		corev1.LabelArchStable: arch, "beta.kubernetes.io/arch": arch,
	})
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec:       corev1.NodeSpec{Taints: g.Taints},
		Status: corev1.NodeStatus{
			Capacity:    capacity.list(),
			Allocatable: allocatable.list(),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

// with returns a copy of a record's map with one more entry.
func with[V any](entries map[string]V, key string, value V) map[string]V {
	next := map[string]V{}
	maps.Copy(next, entries)
	next[key] = value
	return next
}
