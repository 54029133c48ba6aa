package provider

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/lifecycle"
)

// TestAKillAtAnyMomentLosesNothing kills the provider before and after each write and call of a
// node's whole life, on each path to a machine.
func TestAKillAtAnyMomentLosesNothing(t *testing.T) {
	for name, configure := range map[string]func(*config.Config){"launch": nil, "clone and standby": withPool(config.Standby{Stopped: 1})} {
		t.Run(name, func(t *testing.T) {
			moment := 1
			for killed := true; killed; moment++ {
				run(t, configure, func(h *harness) { killed = liveAndDie(h, moment) })
			}
			if moment < 40 {
				t.Errorf("a node's life had only %d moments", moment)
			}
		})
	}
}

func liveAndDie(h *harness, moment int) (killed bool) {
	until := func(phases ...Phase) {
		h.until("the request is done", func(s Status) bool {
			if h.ctx.Err() != nil {
				killed = true
				h.start()
				return false
			}
			return slices.EqualFunc(s.Instances, phases, func(in InstanceStatus, phase Phase) bool { return in.Phase == phase })
		})
	}
	h.increase("small", 1)
	h.locked(func() { h.process.lifeLeft = moment })
	until(Running)
	for id := h.p.Status().Instances[0].ID; h.ask(func() error { return h.p.DeleteInstances("small", []string{id}) }) != nil; {
		killed = true
		h.start()
	}
	until()
	h.locked(func() { h.process.lifeLeft = 0 })
	if h.ctx.Err() != nil {
		killed = true
		h.start()
	}
	h.wait(time.Minute)
	h.settle()
	return killed
}

func TestNodesOutlastWhateverHidesThem(t *testing.T) {
	for name, hide := range map[string]func(*harness, bool){
		"the daemon is down":     func(h *harness, on bool) { h.daemonDown = on },
		"the daemon hangs":       func(h *harness, on bool) { h.daemonHung = on },
		"the API server is away": func(h *harness, on bool) { h.apiDown = on },
		"the listing is empty":   func(h *harness, on bool) { h.listsNothing = on },
		"the VMs are suspended": func(h *harness, on bool) {
			setPowers(h, map[bool]lifecycle.Power{true: lifecycle.PowerSuspended, false: lifecycle.PowerRunning}[on])
		},
		"their zone is disabled": func(h *harness, on bool) {
			setPowers(h, map[bool]lifecycle.Power{true: lifecycle.PowerUnavailable, false: lifecycle.PowerRunning}[on])
		},
		"the VMs' state is a blur": func(h *harness, on bool) {
			setPowers(h, map[bool]lifecycle.Power{true: lifecycle.PowerUnknown, false: lifecycle.PowerRunning}[on])
		},
		"the driver has changed": func(h *harness, on bool) {
			setPowers(h, map[bool]lifecycle.Power{true: lifecycle.PowerStopped, false: lifecycle.PowerRunning}[on])
			h.listsNothing, h.driver = on, map[bool]string{true: "lxd", false: "qemu"}[on]
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, nil, func(h *harness) {
				before := h.grow(2)
				h.locked(func() { hide(h, true) })
				h.wait(30 * time.Minute)
				h.locked(func() { hide(h, false) })
				h.wait(2 * time.Minute)
				h.settle()
				h.equal("deletions", h.count("delete"), 0)
				h.equal("node", h.untilPhases(Running, Running)[1].Name, before[1].Name)
			})
		})
	}
}

func TestVMsAreFollowedToTheDriverThatTheyMovedTo(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.grow(1)
		h.locked(func() { h.driver = "hcs" })
		h.start()
		h.grow(1)
		h.equal("problems and deletions", len(h.p.Status().Problems)+h.count("delete"), 0)
		h.contains(fmt.Sprint(h.events()), "VMMigrated")

		h.locked(func() { h.driver = "qemu" })
		h.start()
		h.wait(time.Minute)
		h.contains(fmt.Sprint(h.p.Status().Problems), "local.driver=hcs")
	})
}

func TestClocksAreSetOnceAfterTheHostHasSlept(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.grow(2)
		h.wait(time.Hour)
		h.equal("settings while the host is awake", h.count("tend"), 0)
		h.sleepHost(20 * time.Second)
		h.wait(time.Hour)
		h.equal("settings", h.count("tend"), 2)
	})
}

func setPowers(h *harness, power lifecycle.Power) {
	for _, name := range h.ourVMs() {
		h.vms[name].power = power
	}
}

func TestANodeThatTheWatchMissedIsNotFailed(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.locked(func() { h.watchStalled = true })
		h.increase("small", 1)
		h.wait(3 * h.config.Multipass.Timeouts.Launch)
		h.locked(func() { h.watchStalled = false })
		h.untilPhases(Running)
	})
}

func TestAHostThatSleptMissesNoDeadline(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.trouble("install", crash)
		h.increase("small", 1)
		h.wait(bootTime + time.Second)
		// While the host sleeps the clock is not read, and the command under way breaks.
		h.sleepHost(8 * time.Hour)
		h.untilPhases(Running)
	})
}

func TestAGroupThatShrankOrLeftKeepsItsNodes(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.increase("other", 1)
		h.wait(time.Second)
		h.increase("small", 2)
		nodes := h.untilPhases(Running, Running, Running)
		h.config.NodeGroups = h.config.NodeGroups[:1]
		h.config.NodeGroups[0].Max = 1
		h.start()
		h.wait(time.Hour)
		h.untilPhases(Running, Running, Running)
		retired, _ := h.p.GroupOf(nodes[0].ID)
		template, _ := h.p.Template("other")
		group, _ := h.p.Group(retired.ID)
		h.equal("retired group (group.Retired)", group.Retired, true)
		h.equal("retired group (retired.Max)", retired.Max, 0)
		h.equal("retired group (retired.Target)", retired.Target, 1)
		h.equal("retired group (template.Status.Capacity.Cpu())", template.Status.Capacity.Cpu(), 2)
		h.refuses(h.p.Increase("other", 1), ErrInvalid)
		h.refuses(h.p.Increase("small", 1), ErrInvalid)

		h.remove(nodes[0])
		h.settle()
		h.remove(nodes[0])
		h.equal("groups", len(h.p.Groups()), 1)
	})
}

func TestAStoreServesOneCluster(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.open()
		h.uid = "uid-2"
		h.contains(h.p.Attach(h.ctx, fakeCluster{h.process}).Error(), "belongs to another cluster")

		h.config.Cluster = "test"
		_, err := newProvider(Options{Config: h.config}, h.process, maps.Clone(h.disk))
		h.contains(err.Error(), `belongs to the cluster "dev"`)
	})
}

func TestALostStoreOffersToAdoptWhatNodesProve(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		h.kill()
		h.locked(func() {
			clear(h.disk)
			h.nodes["dev-small-aaaa-aaaaa"] = newFakeNode("dev-small-aaaa-aaaaa", blueprint.Registration{}, "arm64")
		})
		h.start()
		h.wait(time.Hour)
		h.equal("orphans", h.p.Status().Orphans, []string{in.Name})
		h.equal("deletions", h.count("delete"), 0)

		adopted, err := h.p.Adopt()
		h.must(err)
		h.equal("adopted (adopted)", adopted, []string{in.Name})
		h.equal("adopted (untilPhases(Running)[0].ID)", h.untilPhases(Running)[0].ID, in.ID)
		h.remove(in)
		h.untilPhases()
		h.equal("its VM", h.vm(in.Name), (*fakeVM)(nil))
	})
}
