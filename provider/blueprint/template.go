package blueprint

import (
	"cmp"
	"maps"
	"runtime"
	"strings"

	corev1 "k8s.io/api/core/v1"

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

// Measurement is what the newest real node of a group reported. It is stored.
type Measurement struct {
	Shape       config.Shape `json:"shape"`
	Arch        string       `json:"arch"`
	Allocatable resources    `json:"allocatable"`
	// Capacity and Expected are absent from the records of release 0.1.0.
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
	// Expected is what the kubelet's settings should have left. If they change, Allocatable is out of date.
	Expected resources `json:"expected,omitzero"`
}

// Measure learns from a node that has just turned Ready.
func Measure(node *corev1.Node, shape config.Shape, reserved Reserved) Measurement {
	return Measurement{
		Shape: shape, Arch: node.Labels[corev1.LabelArchStable], Allocatable: resourcesOf(node.Status.Allocatable),
		Capacity: node.Status.Capacity, Expected: reserved.allocatable(resourcesOf(node.Status.Capacity)),
	}
}

// NodeTemplate is the Node with which the autoscaler simulates a new one. Without a measurement it is an estimate.
func (g *Group) NodeTemplate(reserved Reserved, measured Measurement) *corev1.Node {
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
		Name: name, Labels: labels,
		Spec: corev1.NodeSpec{Taints: g.Taints},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: allocatable,
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

func (g *Group) templateResources(reserved Reserved, measured Measurement) (capacity, allocatable corev1.ResourceList) {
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
