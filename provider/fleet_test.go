package provider

import (
	"context"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/config"
)

func TestAWholeClusterFromControlPlaneToDestroy(t *testing.T) {
	run(t, nil, func(h *harness) {
		withPool(config.Standby{Running: 1})(h.config)
		h.open()
		h.runDetached()
		controlPlane, err := h.p.ControlPlane(h.ctx)
		h.must(err)
		h.equal("VMs before there is a cluster, and clones", []int{len(h.p.Status().Machines), h.count("clone")}, []int{2, 1})
		h.must(h.p.Attach(h.ctx, fakeCluster{h.process}))
		nodes := h.grow(2)
		h.must(h.p.StopNode(nodes[1].Name))
		h.untilPhases(Running, Stopped)
		h.untilPool(config.Standby{Running: 1})

		h.open()
		h.must(h.p.Park(h.ctx))
		for _, m := range h.p.Status().Machines {
			h.equal(m.Name, h.vm(m.Name).power, PowerStopped)
		}
		h.open()
		h.must(h.p.Resume(h.ctx))
		h.equal("powers", []Power{h.vm(controlPlane).power, h.vm(nodes[0].Name).power, h.vm(nodes[1].Name).power},
			[]Power{PowerRunning, PowerRunning, PowerStopped})
		h.start()
		again, err := h.p.ControlPlane(h.ctx)
		h.equal("control plane", []any{again, err}, []any{controlPlane, nil})
		h.settle()

		h.open()
		h.must(h.ask(func() error { return h.p.Destroy(h.ctx, fakeCluster{h.process}) }))
		h.locked(func() {
			h.equal("ours, bystanders, Nodes", []int{len(h.ourVMs()), len(h.vms), len(h.nodes)}, []int{0, 2, 0})
		})
	})
}

func TestControlPlaneSaysWhyItFailed(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.trouble("install", refuse)
		_, err := h.p.ControlPlane(h.ctx)
		h.contains(err.Error(), "install failed on purpose")
		_, err = h.p.ControlPlane(h.ctx)
		h.must(err)
		h.settle()
	})
}

func TestDestroyWaitsForALaunchThatIsStillOnItsWay(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.increase("small", 1)
		h.wait(fetchTime / 4)
		h.open()
		h.locked(func() { h.requesting = true })
		h.must(h.p.Destroy(h.ctx, nil))
		h.wait(time.Minute)
		h.locked(func() { h.equal("VMs", h.ourVMs(), []string{}) })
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

func TestParkLetsABootEndAndCutsNoPower(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		h.open()
		h.locked(func() {
			h.vms[in.Name].power = PowerUnknown
			h.after(bootTime, func() { h.vms[in.Name].power = PowerRunning })
		})
		h.must(h.p.Park(h.ctx))
		h.equal("power, and power cuts", []any{h.vm(in.Name).power, h.count("cutpower")}, []any{PowerStopped, 0})
	})
}
