package provider

import (
	"cmp"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/base/config"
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

// measurement is what the newest real node of a group reported.
type measurement struct {
	Shape       config.Shape `json:"shape"`
	Arch        string       `json:"arch"`
	Allocatable resources    `json:"allocatable"`
	// Capacity and Expected are absent from the records of release 0.1.0.
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
	// Expected is what the kubelet's settings should have left. If they change, Allocatable is out of date.
	Expected resources `json:"expected,omitzero"`
}

// measure learns from a node that has just turned Ready.
func (p *Provider) measure(m *machine, node *corev1.Node) {
	seen := measurement{
		Shape: m.Shape, Arch: node.Labels[corev1.LabelArchStable], Allocatable: resourcesOf(node.Status.Allocatable),
		Capacity: node.Status.Capacity, Expected: p.cluster.Reserved().allocatable(resourcesOf(node.Status.Capacity)),
	}
	if seen.Allocatable.Memory > 0 && !equality.Semantic.DeepEqual(seen, p.header().Measured[m.Group]) {
		p.editHeader().Measured = with(p.header().Measured, m.Group, seen)
	}
}

// measurementFor falls back on a group with the same VMs: the autoscaler balances two groups only if the
// template of the empty one matches the nodes of the other.
func (p *Provider) measurementFor(group *groupPlan) measurement {
	all := p.header().Measured
	for _, name := range append([]string{group.Name}, slices.Sorted(maps.Keys(all))...) {
		if other := p.groups[name]; other != nil && other.recipe == group.recipe && all[name].Shape == group.Shape {
			return all[name]
		}
	}
	return measurement{}
}

func (p *Provider) defineTemplates() {
	reserved := DefaultReserved()
	if p.cluster != nil {
		reserved = p.cluster.Reserved()
	}
	for _, group := range p.groups {
		if template := group.templateNode(reserved, p.measurementFor(group)); !reflect.DeepEqual(template, group.template) {
			group.template = template
		}
	}
	p.publish()
}

// templateResources is an estimate until a node has been measured.
func (g *groupPlan) templateResources(reserved Reserved, measured measurement) (capacity, allocatable corev1.ResourceList) {
	guest := resources{
		MilliCPU: int64(g.CPUs) * 1000,
		Memory:   int64(g.Memory - g.Memory*kernelMemoryPercent/100 - kernelMemory),
		Storage:  int64(g.Disk - g.Disk*fileSystemPercent/100 - bootPartitions),
	}
	if measured.Capacity != nil {
		guest = resourcesOf(measured.Capacity)
	}
	offered := reserved.allocatable(guest)
	if offered == measured.Expected {
		offered = measured.Allocatable
	} else if measured.Capacity == nil && measured.Arch != "" {
		offered = offered.atMost(measured.Allocatable)
	}
	guest.Pods = offered.Pods
	capacity, allocatable = guest.list(), offered.list()
	for name, amount := range measured.Capacity {
		if strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			capacity[name], allocatable[name] = amount, amount
		}
	}
	return capacity, allocatable
}

func (g *groupPlan) templateNode(reserved Reserved, measured measurement) *corev1.Node {
	capacity, allocatable := g.templateResources(reserved, measured)
	arch := cmp.Or(measured.Arch, runtime.GOARCH)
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
			Capacity:    capacity,
			Allocatable: allocatable,
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

// with returns a copy of a record's map with one more entry.
func with[K comparable, V any](entries map[K]V, key K, value V) map[K]V {
	next := map[K]V{}
	maps.Copy(next, entries)
	next[key] = value
	return next
}
