package blueprint

import (
	"cmp"
	"maps"
	"runtime"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"multipass-autoscaler/internal/base/config"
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
func (g *Group) Measure(node *corev1.Node, shape config.Shape, reserved Reserved) Measurement {
	// A group that borrows the measurement, or has changed since, must not inherit these.
	capacity := node.Status.Capacity.DeepCopy()
	for name := range capacity {
		if _, own := g.Resources[name]; own {
			capacity[name] = resource.Quantity{}
		}
	}
	return Measurement{
		Shape: shape, Arch: node.Labels[corev1.LabelArchStable], Allocatable: resourcesOf(node.Status.Allocatable),
		Capacity: capacity, Expected: reserved.For(g.NodeGroup).allocatable(resourcesOf(capacity)),
	}
}

// NodeTemplate is the Node with which the autoscaler simulates a new one. Without a measurement it is an estimate.
func (g *Group) NodeTemplate(reserved Reserved, measured Measurement) *corev1.Node {
	capacity, allocatable := reserved.offer(g.NodeGroup, measured)
	arch := cmp.Or(g.Arch, measured.Arch, runtime.GOARCH)
	name := g.Name + "-template"
	labels := g.nodeLabels()
	maps.Copy(labels, KubeletLabels(name, arch))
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

// KubeletLabels are those that every kubelet gives its Node.
func KubeletLabels(name, arch string) map[string]string {
	return map[string]string{
		corev1.LabelHostname: name,
		corev1.LabelOSStable: "linux", "beta.kubernetes.io/os": "linux",
		corev1.LabelArchStable: arch, "beta.kubernetes.io/arch": arch,
	}
}

func (r Reserved) offer(g config.NodeGroup, measured Measurement) (capacity, allocatable corev1.ResourceList) {
	guest := r.guest(g.Shape)
	if measured.Capacity != nil {
		guest = resourcesOf(measured.Capacity)
	}
	offered := r.For(g).allocatable(guest)
	if offered == measured.Expected {
		offered = measured.Allocatable
	} else if measured.Capacity == nil && measured.Arch != "" {
		offered = offered.atMost(measured.Allocatable)
	}
	guest.Pods = offered.Pods
	capacity, allocatable = guest.list(), offered.list()
	for name, amount := range measured.Capacity {
		if config.PageSize(name) > 0 {
			capacity[name], allocatable[name] = amount, amount
		}
	}
	maps.Copy(capacity, g.Resources)
	maps.Copy(allocatable, g.Resources)
	return capacity, allocatable
}
