package provider

import (
	"strings"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/lifecycle"
)

func TestASuspendedVMTakesDiskForItsMemory(t *testing.T) {
	standby := config.Standby{Suspended: 1}
	run(t, func(c *config.Config) { c.NodeGroups[0].Standby = standby }, func(h *harness) {
		h.untilPool(standby)
		h.equal("used", h.p.Status().Used, config.Budget{Disk: smallShape.Disk + smallShape.Memory})
	})
}

func TestAsleepFollowsTheDriver(t *testing.T) {
	for driver, want := range map[string]config.Standby{"qemu": {Suspended: 1, Stopped: 1}, "hyperv": {Stopped: 2}, "lxd": {Stopped: 2}} {
		run(t, nil, func(h *harness) {
			h.locked(func() { h.driver = driver })
			withPool(config.Standby{Stopped: 1, Asleep: 1})(h.config)
			h.start()
			h.untilPool(want)
			h.equal("wanted on "+driver, h.p.Status().Groups[0].Wanted, want)
		})
	}
}

func TestFailuresToSuspendAreNotHeldAgainstTheTemplate(t *testing.T) {
	run(t, withPool(config.Standby{Suspended: 1}), func(h *harness) {
		for range templateStrikes {
			h.trouble("suspend", refuse)
		}
		h.untilPool(config.Standby{Suspended: 1})
		h.equal("templates made", h.count("seal"), 1)
	})
}

func TestAnAsleepVMThatSomebodyStopsStaysUntilItIsUsed(t *testing.T) {
	run(t, withPool(config.Standby{Asleep: 1}), func(h *harness) {
		h.untilPool(config.Standby{Suspended: 1})
		name := h.named(lifecycle.RoleStandby)[0]
		h.locked(func() { h.vms[name].power = lifecycle.PowerStopped })
		h.untilPool(config.Standby{Stopped: 1})
		h.equal("the node", h.grow(1)[0].Name, name)
		h.untilPool(config.Standby{Suspended: 1})
	})
}

func TestAVMThatDoesNotWakeIsReplacedAtOnce(t *testing.T) {
	for problem, within := range map[trouble]time.Duration{refuse: 2 * bootTime, hang: config.Timeouts{}.Answer() + 2*bootTime} {
		run(t, withPool(config.Standby{Suspended: 1}), func(h *harness) {
			h.untilPool(config.Standby{Suspended: 1})
			sleeper, began := h.named(lifecycle.RoleStandby)[0], time.Now()
			h.trouble("resume", problem)
			h.increase("small", 1)
			h.until("the node is Ready", func(s Status) bool { return s.Groups[0].Ready == 1 })
			if took := time.Since(began); took > within || h.p.Status().Instances[0].Name == sleeper {
				h.fatalf("%s: took %s, and has %+v", problem, took, h.p.Status().Instances)
			}
			h.settle()
		})
	}
}

func TestAsleepMeansStoppedWhereSuspendingKeepsFailing(t *testing.T) {
	run(t, withPool(config.Standby{Asleep: 1}), func(h *harness) {
		for range suspendStrikes {
			h.trouble("suspend", refuse)
		}
		h.untilPool(config.Standby{Stopped: 1})
		h.equal("attempts", h.count("suspend"), suspendStrikes)
	})
}

func TestNoSuspendBeginsWhileARequestWaits(t *testing.T) {
	run(t, withPool(config.Standby{Suspended: 4}), func(h *harness) {
		h.until("a VM is being suspended", func(Status) bool { return h.count("suspend") > 0 })
		h.wait(suspendTime / 2)
		h.equal("suspends at a time", h.count("suspend"), 1)
		if operations := strings.Join(h.operationsUntilReady(), " "); strings.Contains(operations, "suspend") || strings.Contains(operations, "resume") {
			h.fatalf("want a VM that still runs, and no suspend meanwhile; got %s", operations)
		}
		h.untilPool(config.Standby{Suspended: 4})
	})
}

func TestAVMThatWasSuspendedWithoutItsMountsIsNotUsed(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.locked(func() { h.storeClosed = true })
		withMounts(config.Standby{Suspended: 1})(h.config)
		h.start()
		h.untilPool(config.Standby{Suspended: 1})
		lacking := h.named(lifecycle.RoleStandby)[0]
		h.locked(func() { h.storeClosed = false })
		if node := h.grow(1)[0]; node.Name == lacking || len(node.Errors) > 0 {
			h.fatalf("got %+v", node)
		}
	})
}
