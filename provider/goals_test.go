package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/lifecycle"
)

func TestAWholeClusterFromControlPlaneToDestroy(t *testing.T) {
	run(t, nil, func(h *harness) {
		withPool(config.Standby{Running: 1})(h.config)
		h.open()
		h.runDetached()
		controlPlane, err := h.p.AwaitControlPlane(h.ctx, true)
		h.must(err)
		h.equal("VMs before there is a cluster", len(h.p.Status().Machines), 2)
		h.equal("clones", h.count("clone"), 1)
		h.must(h.p.Attach(h.ctx, fakeCluster{h.process}))
		nodes := h.grow(2)
		h.must(h.p.StopNode(nodes[1].Name))
		h.untilPhases(Running, Stopped)
		h.untilPool(config.Standby{Running: 1})

		h.open()
		h.must(h.p.Stop(h.ctx))
		for _, m := range h.p.Status().Machines {
			h.equal(m.Name, h.vm(m.Name).power, lifecycle.PowerStopped)
		}
		shutdowns := slices.DeleteFunc(slices.Clone(h.calls), func(call string) bool { return !strings.HasPrefix(call, "poweroff") })
		h.equal("the last to stop", shutdowns[len(shutdowns)-1], "poweroff "+controlPlane.Name)

		h.moves.Add(1)
		h.open()
		h.runDetached()
		h.must(h.startCluster())
		h.equal("the control plane", h.vm(controlPlane.Name).power, lifecycle.PowerRunning)
		h.equal("the node that ran", h.vm(nodes[0].Name).power, lifecycle.PowerRunning)
		h.equal("the node that was stopped", h.vm(nodes[1].Name).power, lifecycle.PowerStopped)
		moved, err := h.p.AwaitControlPlane(h.ctx, true)
		h.must(err)
		h.equal("the control plane's name", moved.Name, controlPlane.Name)
		h.must(h.p.Attach(h.ctx, fakeCluster{h.process}))
		h.must(h.p.StartNode(nodes[1].Name))
		h.untilPhases(Running, Running)
		h.settle()
		h.equal("the endpoint of the node that slept through the move", h.vm(nodes[1].Name).endpoint, "10.0.0.1")

		h.must(h.destroy())
		h.locked(func() {
			h.equal("our VMs", len(h.ourVMs()), 0)
			h.equal("bystanders", len(h.vms), 2)
			h.equal("Nodes", len(h.nodes), 0)
		})
	})
}

func TestControlPlaneSaysWhyItFailed(t *testing.T) {
	for _, operation := range []string{"install", "init"} {
		run(t, nil, func(h *harness) {
			h.trouble(operation, refuse)
			_, err := h.p.AwaitControlPlane(h.ctx, true)
			h.contains(fmt.Sprint(err), operation+" failed on purpose")
			h.start()
			_, err = h.p.AwaitControlPlane(h.ctx, true)
			h.must(err)
			h.settle()
		})
	}
}

func TestDestroyWaitsForALaunchThatIsStillOnItsWay(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.increase("small", 1)
		h.wait(fetchTime / 4)
		model{harness: h}.leaveNothing()
	})
}

func TestDestroyGoesOnAlthoughTheDiskIsFull(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.grow(2)
		h.locked(func() { h.diskFull = true })
		model{harness: h}.leaveNothing()
	})
}

func TestDestroyNamesWhatItCouldNotDelete(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		h.trouble("delete", refuse)
		h.contains(fmt.Sprint(h.destroy()), in.Name+": deleting the VM: delete failed on purpose")
		model{harness: h}.leaveNothing()
	})
}

func TestUseTakesItsTurn(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		h.refuses(h.p.Use(h.ctx, "primary", nil), ErrUnknownNode)
		h.must(h.p.Use(h.ctx, in.Name, func(context.Context) error {
			h.remove(in)
			h.wait(time.Minute)
			h.equal("deletions meanwhile", h.count("delete"), 0)
			return nil
		}))
		h.untilPhases()
	})
}

func TestStopLetsABootEndAndCutsNoPower(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		h.open()
		h.locked(func() {
			h.vms[in.Name].power = lifecycle.PowerUnknown
			h.after(bootTime, func() { h.vms[in.Name].power = lifecycle.PowerRunning })
		})
		h.must(h.p.Stop(h.ctx))
		h.equal("power", h.vm(in.Name).power, lifecycle.PowerStopped)
		h.equal("power cuts", h.count("cutpower"), 0)
	})
}

func TestStopDeletesAVMThatHasAppearedAfterItWasGivenUp(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.trouble("launch", late)
		h.increase("small", 1)
		h.untilPhases(Failed)
		h.wait(10 * time.Second)
		h.open()
		h.wait(lateBy + time.Minute)
		h.equal("VMs before", len(h.ourVMs()), 1)
		h.must(h.p.Stop(h.ctx))
		h.equal("VMs", len(h.ourVMs()), 0)
	})
}

func TestStartWaitsOnlyForAControlPlaneThatIsStillBooting(t *testing.T) {
	run(t, nil, func(h *harness) {
		controlPlane, err := h.p.AwaitControlPlane(h.ctx, true)
		h.must(err)
		h.grow(1)
		h.open()
		h.locked(func() { setPowers(h, lifecycle.PowerUnknown) })
		h.runDetached()
		h.contains(fmt.Sprint(h.startCluster()), "does not finish booting; run `multipass stop --force "+controlPlane.Name)

		h.open()
		h.runDetached()
		h.locked(func() { h.after(time.Minute, func() { h.vms[controlPlane.Name].power = lifecycle.PowerRunning }) })
		began := time.Now()
		h.must(h.startCluster())
		h.equal("whole minutes waited", time.Since(began).Truncate(time.Minute), time.Minute)
	})
}

func TestStopAndStartOverrideNoDisruptionBudget(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		h.locked(func() { h.budgeted[in.Name] = true })
		h.remove(in)
		h.wait(time.Minute)
		h.open()
		h.must(h.p.Stop(h.ctx))
		h.wait(time.Hour)
		h.open()
		h.runDetached()
		h.must(h.startCluster())
		h.must(h.p.Attach(h.ctx, fakeCluster{h.process}))
		h.wait(time.Hour)
		h.contains(h.untilPhases(Draining)[0].Detail, "held by PodDisruptionBudget db")
	})
}

func TestAGuestThatWillNotLetUsInIsStoppedGently(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		h.open()
		h.locked(func() { h.vms[in.Name].locksOut = true })
		h.must(h.p.Stop(h.ctx))
		h.equal("gentle stops", h.count("stop"), 1)
		h.equal("power cuts", h.count("cutpower"), 0)
	})
}
