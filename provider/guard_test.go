package provider

import (
	"fmt"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/lifecycle"
)

func TestScaleTakesTheEmptiestAndLosesDataOnlyWithConsent(t *testing.T) {
	run(t, nil, func(h *harness) {
		nodes := h.grow(3)
		h.locked(func() {
			h.workloads[nodes[0].Name] = Workload{Pods: 2}
			h.workloads[nodes[1].Name] = Workload{Pods: 9}
			h.workloads[nodes[2].Name] = Workload{Pods: 1, Data: holding("default/db").Data}
		})
		for _, consent := range []Consent{{}, {OverrideBudgets: true}} {
			_, err := h.scale(0, consent)
			h.contains(fmt.Sprint(err), nodes[2].Name+" (default/db)")
			h.equal("target after the refusal", h.target(), 3)
		}
		for i, want := range []Scaled{
			{From: 3, To: 2, Removed: []string{nodes[0].ID}},
			{From: 2, To: 1, Removed: []string{nodes[1].ID}},
			{From: 1, To: 0, Removed: []string{nodes[2].ID}, LocalData: []string{"default/db"}},
		} {
			scaled, err := h.scale(2-i, Consent{LoseData: i == 2})
			h.must(err)
			h.equal("scaled", scaled, want)
		}
		h.settle()
	})
}

func TestConsentToLoseDataOverridesNoBudget(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		h.locked(func() { h.budgeted[in.Name] = true })
		_, err := h.scale(0, Consent{LoseData: true})
		h.wait(time.Hour)
		h.must(err)
		h.equal("deletions", h.count("delete"), 0)
	})
}

func TestTheGuardFailsClosed(t *testing.T) {
	for name, blind := range map[string]func(*harness){
		"before the cluster is attached": func(h *harness) { h.open(); h.runDetached() },
		"while the API server is away":   func(h *harness) { h.locked(func() { h.apiDown = true }) },
	} {
		run(t, nil, func(h *harness) {
			h.grow(2)
			blind(h)
			for size := range 2 {
				_, err := h.scale(size, Consent{})
				h.equal(name, err != nil, true)
				h.equal(name, h.target(), 2)
			}
		})
	}
}

func TestWithNothingToChooseForceNeedsNoAPIServer(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.grow(2)
		h.locked(func() { h.apiDown = true })
		_, err := h.scale(0, Consent{LoseData: true, OverrideBudgets: true})
		h.must(err)
		h.until("the VMs are gone", func(s Status) bool { return len(s.Machines) == 0 })
	})
}

func TestDataInAMountIsNotLocal(t *testing.T) {
	run(t, withMounts(config.Standby{}), func(h *harness) {
		in := h.grow(1)[0]
		h.locked(func() {
			h.workloads[in.Name] = Workload{Data: []Data{{"default/app", "/src/app"}, {"default/db", "/src2"}}}
		})
		held, err := h.p.LocalData(h.ctx, "")
		h.must(err)
		h.equal("held", held[in.ID], []string{"default/db"})
	})
}

func TestPreemptionSparesData(t *testing.T) {
	run(t, nil, func(h *harness) {
		nodes := h.grow(2)
		h.locked(func() {
			h.workloads[nodes[0].Name], h.taken[nodes[1].Name], h.released[nodes[1].ID] = holding("default/db"), true, true
		})
		_, err := h.p.AddFault(h.ctx, Fault{Group: "small", Kind: FaultPreempt, Count: 2})
		h.must(err)
		h.wait(time.Hour)
		h.equal("the node that is left", h.untilPhases(Running)[0].Name, nodes[0].Name)
		_, err = h.p.AddFault(h.ctx, Fault{Group: "small", Kind: FaultPreempt})
		h.contains(fmt.Sprint(err), "default/db")

		h.locked(func() { h.taken[nodes[0].Name], h.released[nodes[0].ID] = true, true })
		_, err = h.p.AddFault(h.ctx, Fault{Group: "small", Kind: FaultPreempt, Consent: Consent{LoseData: true}})
		h.must(err)
		h.untilPhases()
	})
}

func TestAHeldNodeIsNotChosenBeforeARunningOne(t *testing.T) {
	run(t, nil, func(h *harness) {
		held := h.grow(2)[1]
		h.locked(func() { h.vms[held.Name].power = lifecycle.PowerDeleted })
		h.wait(time.Minute)
		h.must(h.ask(func() error { _, err := h.p.Scale(h.ctx, "small", 1, Consent{}); return err }))
		_, err := h.p.AddFault(h.ctx, Fault{Group: "small", Kind: FaultPreempt})
		h.must(err)
		h.wait(time.Hour)
		h.equal("the node that is left", h.untilPhases(Running)[0].Name, held.Name)
	})
}
