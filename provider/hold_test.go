package provider

import (
	"fmt"
	"testing"
	"time"
)

func TestANodeThatCannotRunPodsIsHeldAndHiddenUntilItIsBack(t *testing.T) {
	for _, power := range []Power{PowerStopped, PowerSuspended, PowerUnavailable, PowerDeleted, PowerUnknown} {
		run(t, nil, func(h *harness) {
			in := h.grow(2)[0]
			h.locked(func() { h.vms[in.Name].power = power })
			h.wait(time.Hour)
			h.start()
			h.locked(func() { h.equal(string(power), h.misbeliefs(h.p), "") })
			h.wait(time.Hour)
			h.equal("held, target and deletions", []any{secured(h.node(in.Name)), h.target(), h.count("delete")}, []any{true, 2, 0})
			if want := map[Power]string{PowerDeleted: "multipass recover " + in.Name, PowerUnknown: "does not know"}[power]; want != "" {
				h.contains(fmt.Sprint(h.p.Status().Problems), want)
			}

			h.locked(func() { h.vms[in.Name].power = PowerRunning })
			h.settle()
			h.equal("taints and problems", []int{len(h.node(in.Name).Spec.Taints), len(h.p.Status().Problems)}, []int{0, 0})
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
		h.equal("Ready, and waiting", []bool{NodeReady(h.node(in.Name)), awaitsAdmission(h.node(in.Name))}, []bool{true, true})
		h.start()
		h.locked(func() { h.networkDown = false })
		h.untilPhases(Running)

		h.locked(func() { h.networkDown = true })
		h.increase("small", 1)
		h.contains(h.untilPhases(Running, Failed)[1].Failure.Message, "the DNS does not answer")
	})
}
