//go:build multipass

package journey

import (
	"fmt"
	"maps"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/test/must"
)

// nodeIsLikeAClouds stops the node too, as a kubelet that starts again forgets extended resources, and a kernel its huge pages.
func (j *journey) nodeIsLikeAClouds(t *testing.T) {
	wanted := config.Resources{"nvidia.com/gpu": resource.MustParse("2")}
	if !onRig() || os.Getenv("MULTIPASS_PROGRAMS") != "" {
		wanted["hugepages-2Mi"] = resource.MustParse("64Mi")
	} else {
		t.Log("The rig's guests have no kernel of their own, so this leaves out huge pages")
	}
	reserved := config.Resources{corev1.ResourceCPU: resource.MustParse("150m"), corev1.ResourceMemory: resource.MustParse("300Mi")}
	j.startEmpty(t, func(cfg *config.Config) {
		g := &cfg.NodeGroups[0]
		g.Resources, g.Reserved, g.MaxPods = wanted, reserved, 29
	})
	name := j.addNode(t)
	check := func() error {
		has := j.node(t, name).Status
		want := maps.Clone(wanted)
		want[corev1.ResourcePods] = resource.MustParse("29")
		want[corev1.ResourceCPU] = *resource.NewMilliQuantity(has.Capacity.Cpu().MilliValue()-150, resource.DecimalSI)
		want[corev1.ResourceMemory] = *resource.NewQuantity(has.Capacity.Memory().Value()-int64(300*config.MiB+wanted.HugePages()), resource.BinarySI)
		for kind, amount := range want {
			if !amount.Equal(has.Allocatable[kind]) {
				return fmt.Errorf("the node offers %v, want %v", config.Resources(has.Allocatable).Texts(), want.Texts())
			}
		}
		return nil
	}
	must.Succeed(t, check())
	j.command(t, "node", "stop", name)
	j.command(t, "node", "start", name)
	j.wantServingPod(t, func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("2")}
	})
	j.eventually(t, check)
}
