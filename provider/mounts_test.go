package provider

import (
	"fmt"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

func withMounts(standby config.Standby) func(*config.Config) {
	return func(c *config.Config) {
		withPool(standby)(c)
		c.NodeGroups[0].Mounts = map[string]string{"/src": "/src"}
	}
}

func TestALaunchedVMIsStoppedForItsMounts(t *testing.T) {
	run(t, func(c *config.Config) { c.NodeGroups[0].Mounts = map[string]string{"/src": "/src"} }, func(h *harness) {
		h.wait(time.Minute)
		h.equal("operations", h.operationsUntilReady(), "[launch install poweroff mount start join confirm]")
	})
}

func TestAFailedMountFailsTheLaunch(t *testing.T) {
	run(t, withMounts(config.Standby{}), func(h *harness) {
		h.trouble("mount", refuse)
		h.increase("small", 1)
		h.contains(h.untilPhases(Failed)[0].Failure.Message, "mount failed on purpose")
		h.equal("joins", h.count("join"), 0)
		h.settle()
	})
}

func TestANodeThatComesBackWithoutItsMountsIsHeld(t *testing.T) {
	run(t, withMounts(config.Standby{}), func(h *harness) {
		in := h.grow(1)[0]
		restart := func(storeClosed bool) {
			h.locked(func() { h.storeClosed = storeClosed })
			h.must(h.ask(func() error { return h.p.StopNode(in.ID) }))
			h.wait(time.Minute)
			h.must(h.ask(func() error { return h.p.StartNode(in.ID) }))
			h.wait(time.Hour)
		}
		restart(true)
		h.contains(h.p.Status().Instances[0].Obstacle, "it lacks a mount")
		h.equal("held", marks.Secured(h.node(in.Name)), true)
		restart(false)
		h.settle()
	})
}

func TestAStandbyVMOutlastsAStartThatFailsOnItsMounts(t *testing.T) {
	standby := config.Standby{Stopped: 1}
	run(t, withMounts(standby), func(h *harness) {
		h.locked(func() { h.storeClosed = true })
		h.untilPool(standby)
		waiting := h.named(lifecycle.RoleStandby)
		h.increase("small", 1)
		h.contains(h.untilPhases(Failed)[0].Failure.Message, ErrMountFailed.Error())
		h.settle()
		h.untilPool(standby)

		h.locked(func() { h.storeClosed = false })
		h.equal("the node", []string{h.grow(1)[0].Name}, waiting)
		h.equal("deletions", h.count("delete"), 0)
	})
}

func TestMountsAreReadiedOnceBetweenAStopAndAStart(t *testing.T) {
	standby := config.Standby{Stopped: 1}
	run(t, withMounts(standby), func(h *harness) {
		h.untilPool(standby)
		h.equal("operations", h.operationsUntilReady(), "[start join confirm]")

		h.untilPool(standby)
		h.start()
		h.untilPool(standby)
		h.equal("operations of a new process, which cannot know", h.operationsUntilReady(), "[mount start join confirm]")

		h.untilPool(standby)
		node := h.p.Status().Instances[0]
		h.locked(func() { h.vms[node.Name].power, h.calls = lifecycle.PowerStopped, nil })
		h.untilPhases(Stopped, Running)
		h.must(h.ask(func() error { return h.p.StartNode(node.ID) }))
		h.untilPhases(Running, Running)
		h.equal("mounts of a node that shut itself down", h.count("mount"), 1)
		h.settle()
	})
}

func TestALaunchedStandbyVMGetsItsImagesBeforeItStopsForItsMounts(t *testing.T) {
	standby := config.Standby{Stopped: 1}
	run(t, func(c *config.Config) { withMounts(standby)(c); c.Multipass.Clone = false }, func(h *harness) {
		h.must(h.load("app", "1"))
		h.untilPool(standby)
		h.equal("launches", h.count("launch"), 1)
		h.equal("images", len(h.vm(h.named(lifecycle.RoleStandby)[0]).images), 1)
	})
}

func TestAMountThatOnlyTheGuestMissesFailsTheLaunchSoon(t *testing.T) {
	run(t, withMounts(config.Standby{}), func(h *harness) {
		h.locked(func() { h.networkDown = true })
		h.increase("small", 1)
		name := h.untilPhases(Joining)[0].Name
		h.locked(func() { h.vms[name].mounts = nil })
		h.wait(2 * time.Minute)
		failure := h.p.Status().Instances[0].Failure
		h.contains(fmt.Sprint(failure), ErrMountFailed.Error())
	})
}
