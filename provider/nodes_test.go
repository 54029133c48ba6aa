package provider

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

func TestADisruptionBudgetHoldsALiveNodeUntilForced(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		h.locked(func() { h.budgeted[in.Name] = true })
		h.remove(in)
		h.wait(time.Hour)
		h.contains(h.untilPhases(Draining)[0].Detail, "held by PodDisruptionBudget db")

		// A moment's NotReady, as when the host wakes, is not death.
		h.locked(func() { h.vms[in.Name].frozen = true })
		h.wait(nodeGracePeriod + 20*time.Second)
		h.start()
		h.wait(20 * time.Second)
		h.locked(func() { h.vms[in.Name].frozen = false })
		h.wait(time.Hour)
		h.equal("deletions", h.count("delete"), 0)

		h.must(h.ask(func() error { return h.p.DeleteNode(in.Name, true) }))
		h.untilPhases()
		h.settle()
	})
}

func TestADeadNodeIsNotDrained(t *testing.T) {
	for _, die := range []func(*fakeVM){func(vm *fakeVM) { vm.frozen = true }, func(vm *fakeVM) { vm.power = lifecycle.PowerStopped }} {
		run(t, nil, func(h *harness) {
			in := h.grow(1)[0]
			h.locked(func() { h.budgeted[in.Name] = true; die(h.vms[in.Name]) })
			h.wait(3 * time.Minute)
			h.remove(in)
			h.untilPhases()
			h.equal("drains", h.count("drain"), 0)
		})
	}
}

func TestADeleteWaitsForTheBootToEnd(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.increase("small", 1)
		h.wait(bootTime / 2)
		h.remove(h.p.Status().Instances[0])
		h.equal("target", h.target(), 0)
		h.wait(bootTime / 4)
		h.equal("deletions during the boot", h.count("delete"), 0)
		h.settle()
		h.equal("installs", h.count("install"), 0)
	})
}

func TestStopAndStart(t *testing.T) {
	run(t, nil, func(h *harness) {
		nodes := h.grow(3)
		h.locked(func() {
			h.editNode(nodes[1].Name, func(node *corev1.Node) { node.Spec.Unschedulable = true })
			h.vms[nodes[1].Name].frozen = true
			h.vms[nodes[2].Name].power = lifecycle.PowerStopped
		})
		h.must(h.p.StopNode(nodes[0].Name))
		h.must(h.p.StopNode(nodes[1].ID))
		h.untilPhases(Stopped, Stopped, Stopped)
		h.wait(time.Hour)
		h.equal("target", h.target(), 3)
		h.equal("power cuts", h.count("cutpower"), 1)
		for _, in := range nodes {
			node := h.node(in.Name)
			h.equal("held (node.Spec.Unschedulable)", node.Spec.Unschedulable, true)
			h.equal("held (node.Annotations[marks.ScaleDownDisabled])", node.Annotations[marks.ScaleDownDisabled], "true")
			h.must(h.p.StartNode(in.Name))
		}
		h.untilPhases(Running, Running, Running)
		h.wait(5 * time.Second)
		for i, in := range nodes {
			h.equal("only the user's own cordon stays", h.node(in.Name).Spec.Unschedulable, i == 1)
			h.equal("annotations", len(h.node(in.Name).Annotations), 4)
		}
	})
}

func TestAVMDeletedByHandLowersTheTarget(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(2)[0]
		h.locked(func() { h.taken[in.Name] = true; delete(h.vms, in.Name) })
		h.untilPhases(Running)
		h.settle()
	})
}

func TestANodeDeletedByHandRegistersAgain(t *testing.T) {
	run(t, func(c *config.Config) {
		c.NodeGroups[0].Labels = map[string]string{"node-role.kubernetes.io/worker": "x"}
	}, func(h *harness) {
		in := h.grow(1)[0]
		h.locked(func() { delete(h.nodes, in.Name) })
		h.wait(5 * time.Second)
		h.equal("role", h.node(in.Name).Labels["node-role.kubernetes.io/worker"], "x")
		h.equal("taints", len(h.node(in.Name).Spec.Taints), 0)
		h.equal("restarts of the kubelet", h.count("reregister"), 1)
	})
}

func TestANodeThatRegistersAfterItsVMIsGoneIsSwept(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		registration := *h.vm(in.Name).registration
		h.remove(in)
		h.settle()
		foreign := newFakeNode("dev-small-zzzz-zzzzz", registration, "arm64")
		h.locked(func() { h.nodes[in.Name], h.nodes[foreign.Name] = newFakeNode(in.Name, registration, "arm64"), foreign })
		h.wait(time.Minute)
		h.equal("stray", h.node(in.Name) != nil, false)
		h.equal("foreign Node", h.node(foreign.Name) != nil, true)
	})
}

func TestAStaleWatchOverridesNoDisruptionBudget(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		h.locked(func() { h.budgeted[in.Name], h.vms[in.Name].frozen = true, true })
		h.remove(in)
		h.wait(nodeGracePeriod + 5*time.Second)
		h.locked(func() { h.watchStalled, h.vms[in.Name].frozen = true, false })
		h.wait(time.Hour)
		h.equal("deletions", h.count("delete"), 0)
	})
}

func TestTheNameOfAVMThatIsGoneIsNoLongerOurs(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		h.locked(func() { h.taken[in.Name] = true; delete(h.vms, in.Name) })
		h.untilPhases()
		h.locked(func() { h.vms[in.Name] = &fakeVM{power: lifecycle.PowerRunning} })
		h.wait(time.Hour)
		h.equal("the user's VM", h.vm(in.Name) != nil, true)
	})
}

func TestANodeWithAutoscalingSettingsIsMarkedOnceItHasStarted(t *testing.T) {
	notReady := corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}
	run(t, func(c *config.Config) {
		c.NodeGroups[0].Autoscaling, c.NodeGroups[0].Taints = &config.Autoscaling{}, []corev1.Taint{notReady}
	}, func(h *harness) {
		name := h.grow(1)[0].Name
		h.wait(time.Minute)
		h.equal("the mark beside the taint", h.node(name).Annotations[marks.StartedAnnotation], "")
		h.locked(func() { h.editNode(name, func(node *corev1.Node) { node.Spec.Taints = nil }) })
		h.until("it is marked", func(Status) bool { return h.node(name).Annotations[marks.StartedAnnotation] == "true" })

		stuck := h.grow(1)[1].Name
		h.until("one that keeps its taint is marked in the end", func(Status) bool { return h.node(stuck).Annotations[marks.StartedAnnotation] == "true" })
	})
}
