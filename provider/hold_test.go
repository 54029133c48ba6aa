package provider

import (
	"fmt"
	"testing"
	"time"

	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

func TestANodeThatCannotRunPodsIsHeldAndHiddenUntilItIsBack(t *testing.T) {
	for _, power := range []lifecycle.Power{lifecycle.PowerStopped, lifecycle.PowerSuspended, lifecycle.PowerUnavailable, lifecycle.PowerDeleted, lifecycle.PowerUnknown} {
		run(t, nil, func(h *harness) {
			in := h.grow(2)[0]
			h.locked(func() { h.vms[in.Name].power = power })
			h.wait(time.Hour)
			h.start()
			h.locked(func() { h.equal(string(power), h.misbeliefs(h.p), "") })
			h.wait(time.Hour)
			h.equal("held", marks.Secured(h.node(in.Name)), true)
			h.equal("target", h.target(), 2)
			h.equal("deletions", h.count("delete"), 0)
			if want := map[lifecycle.Power]string{lifecycle.PowerDeleted: "multipass recover " + in.Name, lifecycle.PowerUnknown: "does not know"}[power]; want != "" {
				h.contains(fmt.Sprint(h.p.Status().Problems), want)
			}

			h.locked(func() { h.vms[in.Name].power = lifecycle.PowerRunning })
			h.settle()
			h.equal("taints", len(h.node(in.Name).Spec.Taints), 0)
			h.equal("problems", len(h.p.Status().Problems), 0)
		})
	}
}

func TestANodeThatIsDrainingIsInNoGroup(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		h.locked(func() { h.budgeted[in.Name] = true })
		h.remove(in)
		_, counted := h.p.GroupOf(in.ID)
		h.equal("counted", counted, false)
	})
}

func TestANodeTakesPodsOnlyOnceItsNetworkWorks(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.locked(func() { h.networkDown = true })
		h.increase("small", 1)
		h.wait(2 * time.Minute)
		in := h.untilPhases(Joining)[0]
		h.contains(in.Detail, "the DNS does not answer")
		h.equal("Ready", marks.Ready(h.node(in.Name)), true)
		h.equal("waiting", marks.Unadmitted(h.node(in.Name)), true)
		h.start()
		h.locked(func() { h.networkDown = false })
		h.untilPhases(Running)

		h.locked(func() { h.networkDown = true })
		h.increase("small", 1)
		h.contains(h.untilPhases(Running, Failed)[1].Failure.Message, "the DNS does not answer")
	})
}
