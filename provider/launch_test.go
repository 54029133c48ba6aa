package provider

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

func TestANodeMatchesItsTemplate(t *testing.T) {
	taint := corev1.Taint{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule}
	run(t, func(c *config.Config) {
		c.NodeGroups[0].Labels = map[string]string{"tier": "batch", "node-role.kubernetes.io/worker": ""}
		c.NodeGroups[0].Taints = []corev1.Taint{taint}
	}, func(h *harness) {
		estimate, _ := h.p.Template("small")
		h.equal("estimated memory in MiB", estimate.Status.Allocatable.Memory().Value()>>20, 1797)
		h.equal("template taints", estimate.Spec.Taints, []corev1.Taint{taint})

		in := h.grow(2)[1]
		node, registration := h.node(in.Name), h.vm(in.Name).registration
		h.equal("the kubelet's labels", registration.Labels, map[string]string{marks.GroupLabel: "small", corev1.LabelInstanceTypeStable: "small", "tier": "batch"})
		h.equal("the kubelet's last taint", registration.Taints[1].Key, marks.StartupTaint.Key)
		h.equal("taints", node.Spec.Taints, []corev1.Taint{taint})
		h.equal("annotations", node.Annotations, map[string]string{marks.GroupAnnotation: "small", marks.IndexAnnotation: "1", marks.ProvisionedAnnotation: "dev", marks.StoreAnnotation: h.stateDir})

		h.start()
		learned, _ := h.p.Template("small")
		h.equal("memory", learned.Status.Allocatable.Memory(), node.Status.Allocatable.Memory())
		twin, _ := h.p.Template("other")
		h.equal("capacity of it, and of an empty group with the same VMs", []bool{
			equality.Semantic.DeepEqual(learned.Status.Capacity, node.Status.Capacity), equality.Semantic.DeepEqual(twin.Status, learned.Status),
		}, []bool{true, true})
		for key, value := range node.Labels {
			got, present := learned.Labels[key]
			h.equal(key, got, value)
			h.equal(key, present, true)
		}
	})
}

func TestLaunchesOverlapUpToTheLimit(t *testing.T) {
	run(t, func(c *config.Config) { c.Multipass.Parallelism = 3 }, func(h *harness) {
		h.grow(5)
		h.equal("launches at once", h.peakBooting, 3)
	})
}

func TestAFailedLaunchAffectsOnlyItselfAndLeavesNothing(t *testing.T) {
	for _, test := range []struct {
		operation string
		trouble   trouble
		code      lifecycle.FailureCode
		cause     string
	}{
		{"launch", refuse, lifecycle.LaunchFailed, "launch failed on purpose"},
		{"launch", crash, lifecycle.LaunchFailed, "launch failed on purpose"},
		{"launch", late, lifecycle.LaunchFailed, "launch failed on purpose"},
		{"launch", lie, lifecycle.LaunchFailed, "its VM is not there"},
		{"launch", squat, lifecycle.LaunchFailed, "the name is taken"},
		{"install", crash, lifecycle.LaunchFailed, "install failed on purpose"},
		{"install", hang, lifecycle.TimedOut, "installing"},
		{"join", refuse, lifecycle.JoinFailed, "join failed on purpose"},
		{"join", hang, lifecycle.TimedOut, "joining"},
		{"join", lie, lifecycle.TimedOut, "waiting for the kubelet to register"},
		{"join", neverReady, lifecycle.TimedOut, "no network plugin"},
	} {
		t.Run(fmt.Sprint(test.operation, " ", test.trouble), func(t *testing.T) {
			run(t, nil, func(h *harness) {
				h.trouble(test.operation, test.trouble)
				h.increase("small", 1)
				h.wait(2 * time.Second)
				h.increase("small", 1)
				failure := h.untilPhases(Failed, Running)[0].Failure
				h.equal("code", failure.Code, test.code)
				h.contains(failure.Message, test.cause)

				h.wait(lateBy + time.Minute)
				h.equal("target until the autoscaler deletes it", h.target(), 2)
				h.locked(func() {
					h.equal("VMs", len(h.ourVMs()), 1)
					h.equal("Nodes", len(h.nodes), 1)
					h.equal("tokens", len(h.tokens), 0)
				})
				h.settle()
			})
		})
	}
}

func TestAnImageThatJoinsByItselfIsClaimed(t *testing.T) {
	run(t, func(c *config.Config) {
		c.Multipass.Clone = true
		c.NodeGroups = c.NodeGroups[:1]
		c.NodeGroups[0].Join = false
	}, func(h *harness) {
		in := h.grow(1)[0]
		h.equal("provider ID", h.node(in.Name).Spec.ProviderID, in.ID)
		h.equal("joins and clones", h.count("join")+h.count("clone"), 0)
		h.remove(in)
		h.settle()
	})
}

func TestOurOwnFailuresBackOff(t *testing.T) {
	run(t, func(c *config.Config) { c.NodeGroups[0].Min = 1 }, func(h *harness) {
		h.remove(h.untilPhases(Running)[0])
		for range 100 {
			h.trouble("install", refuse)
		}
		h.wait(20 * time.Minute)
		h.equal("launches in 20 minutes", h.count("launch")-1, 8)
		h.contains(h.p.Status().Groups[0].LastError, "install failed on purpose")
		h.locked(func() { clear(h.troubles) })
		h.untilPhases(Running)
		h.equal("last error", h.p.Status().Groups[0].LastError, "")
	})
}

func TestARequestOutlastsAShortOutageAndNamesALongOne(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.locked(func() { h.daemonDown = true })
		h.wait(listInterval + time.Second)
		h.increase("small", 1)
		h.contains(h.untilPhases(Failed)[0].Failure.Message, "cannot connect to the multipass socket")
		h.increase("small", 1)
		h.wait(30 * time.Second)
		h.locked(func() { h.daemonDown = false })
		h.untilPhases(Failed, Running)
	})
}

func TestARequestPastTheBudgetFailsUnlessADeletionMakesRoom(t *testing.T) {
	run(t, func(c *config.Config) { c.Budget.Memory = 4 * config.GiB }, func(h *harness) {
		h.increase("small", 3)
		instances := h.untilPhases(Running, Running, Failed)
		h.equal("failure", *instances[2].Failure, lifecycle.Failure{Code: lifecycle.OutOfResources, Message: "the host budget is spent: the VM needs 2Gi of memory, and 4Gi of 4Gi are in use; raise budget.memory, or remove a node"})
		h.remove(instances[2])

		h.locked(func() { h.budgeted[instances[0].Name] = true })
		h.remove(instances[0])
		h.increase("other", 2)
		h.wait(stuckAfter / 2)
		h.equal("detail", h.untilPhases(Draining, Running, Pending, Failed)[2].Detail, "waiting for room in the host budget")
		h.locked(func() { clear(h.budgeted) })
		h.untilPhases(Running, Running, Failed)
		h.equal("peak memory", h.peakMemory, 4*config.GiB)
	})
}

func TestRehearsedFaults(t *testing.T) {
	add := func(h *harness, fault Fault) {
		fault.Group = "small"
		h.must(h.ask(func() error { _, err := h.p.AddFault(h.ctx, fault); return err }))
	}
	run(t, nil, func(h *harness) {
		add(h, Fault{Kind: FaultCapacity, Count: 1})
		add(h, Fault{Kind: FaultJoin, Count: 1})
		h.increase("small", 3)
		instances := h.untilPhases(Failed, Failed, Running)
		h.equal("codes (instances[0].Failure.Code)", instances[0].Failure.Code, lifecycle.OutOfResources)
		h.equal("codes (instances[1].Failure.Code)", instances[1].Failure.Code, lifecycle.JoinFailed)
		h.settle()

		add(h, Fault{Kind: FaultSlow, Delay: 2 * time.Minute, Until: time.Now().Add(time.Minute)})
		h.increase("small", 1)
		h.wait(119 * time.Second)
		h.equal("VM while delayed", h.p.Status().Instances[1].Name, "")
		h.equal("faults left", len(h.p.Status().Faults), 0)
		h.untilPhases(Running, Running)

		add(h, Fault{Kind: FaultPreempt})
		h.untilPhases(Running)
		h.equal("drains", h.count("drain"), 0)
		h.settle()

		add(h, Fault{Kind: FaultCapacity})
		h.equal("cleared (p.ClearFaults(other, 0))", h.p.ClearFaults("other", 0), 0)
		h.equal("cleared (p.ClearFaults(, 0))", h.p.ClearFaults("", 0), 1)
		_, err := h.p.AddFault(h.ctx, Fault{Group: "small", Kind: FaultSlow})
		h.refuses(err, ErrInvalid)
	})
}

func TestANodeThatJoinedByItselfOutlivesItsLaunch(t *testing.T) {
	for _, mishap := range []func(*harness){(*harness).start, func(h *harness) { h.trouble("install", refuse, refuse) }} {
		run(t, func(c *config.Config) { c.NodeGroups[0].Join = false }, func(h *harness) {
			h.increase("small", 1)
			h.wait(bootTime - time.Second)
			name := h.p.Status().Instances[0].Name
			mishap(h)
			h.equal("node", h.untilPhases(Running)[0].Name, name)
		})
	}
}

func TestASuccessDoesNotHideTheFailureBesideIt(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.trouble("join", refuse)
		h.must(h.ask(func() error {
			_, err := h.p.Scale(h.ctx, "small", 2, Consent{})
			return err
		}))
		h.until("one runs", func(s Status) bool { return s.Groups[0].Ready == 1 })
		h.wait(time.Second)
		h.equal("target", h.target(), 2)
		h.contains(h.p.Status().Groups[0].LastError, "join failed on purpose")
	})
}
