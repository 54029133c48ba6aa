package provider

import (
	"slices"
	"strings"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/lifecycle"
)

func withPool(standby config.Standby) func(*config.Config) {
	return func(c *config.Config) {
		c.Multipass.Clone = true
		c.NodeGroups[0].Standby = standby
	}
}

// untilPool waits until the group small has these standby VMs, and no step is left to take.
func (h *harness) untilPool(want config.Standby) {
	h.t.Helper()
	h.until("the pool is full", func(s Status) bool { return s.Groups[0].Waiting == want })
	h.wait(2 * time.Minute)
}

func (h *harness) named(role lifecycle.Role) (names []string) {
	for _, m := range h.p.Status().Machines {
		if m.Role == role {
			names = append(names, m.Name)
		}
	}
	return names
}

// operationsUntilReady adds a node, and returns what Multipass did meanwhile, listings aside.
func (h *harness) operationsUntilReady() (operations []string) {
	h.locked(func() { h.calls = nil })
	h.increase("small", 1)
	h.until("the node is Ready", func(s Status) bool {
		if s.Instances[len(s.Instances)-1].Ready {
			return true
		}
		h.locked(func() {
			operations = nil
			for _, call := range h.calls {
				operations = append(operations, strings.Fields(call)[0])
			}
		})
		return false
	})
	return slices.DeleteFunc(operations, func(operation string) bool { return operation == "list" || operation == "backend" })
}

func TestEachPathTakesTheFewestOperations(t *testing.T) {
	for want, standby := range map[string]config.Standby{
		"[join confirm]": {Running: 1, Stopped: 1}, "[resume join confirm]": {Suspended: 1, Stopped: 1},
		"[start join confirm]": {Stopped: 1}, "[clone resize start join confirm]": {},
	} {
		run(t, withPool(standby), func(h *harness) {
			h.untilPool(standby)
			h.locked(func() { h.equal("Nodes and tokens of the pool", len(h.nodes)+len(h.tokens), 0) })
			h.equal("operations", h.operationsUntilReady(), want)
			h.untilPool(standby)
			h.equal("templates", len(h.named(lifecycle.RoleTemplate)), 1)
			h.settle()
		})
	}
}

func TestATokenIsIssuedWhileAStandbyVMBoots(t *testing.T) {
	standby := config.Standby{Stopped: 1}
	run(t, withPool(standby), func(h *harness) {
		h.untilPool(standby)
		h.locked(func() { h.calls = nil })
		h.increase("small", 1)
		h.wait(bootTime / 4)
		h.equal("joins", h.count("join"), 0)
		h.locked(func() { h.equal("tokens", len(h.tokens), 1) })

		// The token must go although no join has used it.
		h.remove(h.p.Status().Instances[0])
		h.settle()
	})
}

func TestTheFirstNodeOfABatchStartsBeforeTheNextClone(t *testing.T) {
	run(t, withPool(config.Standby{}), func(h *harness) {
		h.grow(1)
		h.locked(func() { h.calls = nil })
		h.grow(3)
		var order []string
		h.locked(func() {
			for _, call := range h.calls {
				if operation := strings.Fields(call)[0]; slices.Contains([]string{"clone", "resize", "start"}, operation) {
					order = append(order, operation)
				}
			}
		})
		h.equal("operations", order, slices.Repeat([]string{"clone", "resize", "start"}, 3))
	})
}

func TestRequestsShareOneTemplate(t *testing.T) {
	run(t, func(c *config.Config) {
		c.Multipass.Clone = true
		c.NodeGroups[0].Shape = config.Shape{CPUs: 4, Memory: 4 * config.GiB, Disk: 30 * config.GiB}
	}, func(h *harness) {
		in := h.grow(3)[0]
		h.equal("installs", h.count("install"), 1)
		h.equal("clones", h.count("clone"), 3)
		h.equal("the template's disk", h.vm(h.named(lifecycle.RoleTemplate)[0]).shape.Disk, smallShape.Disk)
		h.equal("the clone's shape", h.vm(in.Name).shape, h.config.NodeGroups[0].Shape)
	})
}

func TestWithoutCloneVMsAreLaunched(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.locked(func() { h.canClone = false })
		withPool(config.Standby{Stopped: 1})(h.config)
		h.start()
		h.untilPool(config.Standby{Stopped: 1})
		h.equal("launches", h.count("launch"), 1)
		h.equal("templates", len(h.named(lifecycle.RoleTemplate)), 0)
	})
}

func TestAFailedTemplateOrCloneFailsNoRequest(t *testing.T) {
	for _, operation := range []string{"install", "seal", "clone"} {
		run(t, withPool(config.Standby{}), func(h *harness) {
			h.trouble(operation, crash)
			h.grow(1)
			h.settle()
		})
	}
}

func TestARequestTakesOverARefillAndHoldsUpTheOthers(t *testing.T) {
	run(t, func(c *config.Config) {
		c.NodeGroups[0].Standby.Stopped, c.NodeGroups[1].Standby.Stopped = 1, 1
	}, func(h *harness) {
		h.wait(bootTime / 2)
		refill := h.named(lifecycle.RoleStandby)
		h.increase("small", 1)
		h.wait(bootTime + installTime/2)
		h.equal("installs while the request waits", h.count("install"), 1)
		h.equal("took the refill", slices.Contains(refill, h.untilPhases(Running)[0].Name), true)
		h.equal("power-offs", h.count("poweroff"), 0)
		h.untilPool(config.Standby{Stopped: 1})
	})
}

func TestStandbyVMsYieldTheBudget(t *testing.T) {
	run(t, func(c *config.Config) {
		withPool(config.Standby{Running: 2})(c)
		c.Budget.Memory = 4 * config.GiB
	}, func(h *harness) {
		h.untilPool(config.Standby{Running: 2})
		h.increase("other", 1)
		h.untilPhases(Running)
		h.untilPool(config.Standby{Running: 1})
		h.equal("deletions", h.count("delete"), 1)
		h.equal("peak memory", h.peakMemory, 4*config.GiB)
	})
}

func TestABrokenStandbyVMIsReplacedUnnoticed(t *testing.T) {
	for _, operation := range []string{"start", "join"} {
		run(t, withPool(config.Standby{Stopped: 1}), func(h *harness) {
			h.untilPool(config.Standby{Stopped: 1})
			broken := h.named(lifecycle.RoleStandby)[0]
			h.trouble(operation, refuse)
			in := h.grow(1)[0]
			h.equal("ever failed", slices.ContainsFunc(in.History, func(t Transition) bool { return t.Phase == Failed }), false)
			h.equal("the broken VM", h.vm(broken), (*fakeVM)(nil))
		})
	}
}

func TestOutdatedSparesAreReplacedAndNodesKept(t *testing.T) {
	run(t, withPool(config.Standby{Stopped: 1}), func(h *harness) {
		node := h.grow(1)[0]
		h.untilPool(config.Standby{Stopped: 1})
		old := slices.Concat(h.named(lifecycle.RoleStandby), h.named(lifecycle.RoleTemplate))
		h.config.NodeGroups[0].Image, h.config.NodeGroups[1].Image = "26.04", "26.04"
		h.start()
		h.wait(time.Minute)
		h.untilPool(config.Standby{Stopped: 1})
		h.equal("old VMs (vm(old[0]))", h.vm(old[0]), nil)
		h.equal("old VMs (vm(old[1]))", h.vm(old[1]), nil)
		h.equal("nodes", h.named(lifecycle.RoleNode), []string{node.Name})
		h.settle()
	})
}

func TestABootedTemplateIsNeverCloned(t *testing.T) {
	run(t, withPool(config.Standby{}), func(h *harness) {
		h.untilPool(config.Standby{})
		template := h.named(lifecycle.RoleTemplate)[0]
		h.locked(func() { h.vms[template].boot() })
		h.wait(2 * listInterval)
		h.grow(1)
		h.equal("the booted template", h.vm(template), (*fakeVM)(nil))
	})
}

func TestAnIdleProviderOnlyListsEveryTenSeconds(t *testing.T) {
	run(t, withPool(config.Standby{Running: 1, Stopped: 1}), func(h *harness) {
		h.grow(3)
		h.untilPool(config.Standby{Running: 1, Stopped: 1})
		h.locked(func() { h.calls, h.commits = nil, 0 })
		h.wait(10 * time.Minute)
		h.locked(func() {
			h.equal("commits", h.commits, 0)
			h.equal("at most 60 commands", len(h.calls) <= 60, true)
			h.equal("commands", slices.Compact(h.calls), []string{"list"})
		})
	})
}

func TestAHalfMadeTemplateThatStallsIsReplaced(t *testing.T) {
	for _, power := range []lifecycle.Power{lifecycle.PowerUnknown, lifecycle.PowerSuspended} {
		run(t, withPool(config.Standby{}), func(h *harness) {
			h.wait(bootTime + time.Second)
			h.kill()
			h.locked(func() { setPowers(h, power) })
			h.start()
			h.wait(h.config.Multipass.Timeouts.Boot())
			h.grow(1)
			h.settle()
		})
	}
}

func TestASuspendedStandbyVMIsLeftUntilItIsNeeded(t *testing.T) {
	run(t, func(c *config.Config) { c.NodeGroups[0].Standby.Running = 1 }, func(h *harness) {
		h.untilPool(config.Standby{Running: 1})
		h.locked(func() { setPowers(h, lifecycle.PowerSuspended) })
		h.wait(time.Hour)
		h.equal("starts and deletions", h.count("start")+h.count("delete"), 0)
		h.equal("operations", h.operationsUntilReady(), "[resume join confirm]")
	})
}

func TestNobodyWaitsLongForADrainThatIsStuck(t *testing.T) {
	run(t, func(c *config.Config) { c.Budget.Memory, c.NodeGroups[0].Standby.Running = 4*config.GiB, 1 }, func(h *harness) {
		in := h.grow(1)[0]
		h.untilPool(config.Standby{Running: 1})
		h.locked(func() { h.budgeted[in.Name] = true })
		h.remove(in)
		h.increase("other", 2)
		h.equal("code", h.untilPhases(Draining, Running, Failed)[2].Failure.Code, lifecycle.OutOfResources)
	})
}

func TestATemplateWhoseClonesKeepFailingIsMadeAgain(t *testing.T) {
	run(t, withPool(config.Standby{}), func(h *harness) {
		h.untilPool(config.Standby{})
		h.locked(func() { h.vms[h.ourVMs()[0]].installed = false })
		for range templateStrikes {
			h.increase("small", 1)
			h.remove(h.untilPhases(Failed)[0])
			h.wait(time.Minute)
		}
		h.grow(1)
	})
}

func TestARefillWaitsForANewNodesImagesWithinALimit(t *testing.T) {
	run(t, withPool(config.Standby{Stopped: 1}), func(h *harness) {
		h.untilPool(config.Standby{Stopped: 1})
		h.pulling.Store(true)
		h.grow(1)
		limit := h.config.Multipass.Timeouts.Answer()
		h.wait(limit)
		h.equal("standby VMs during the pull", len(h.named(lifecycle.RoleStandby)), 0)
		h.untilPool(config.Standby{Stopped: 1})
	})
}
