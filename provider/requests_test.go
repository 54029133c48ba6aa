package provider

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"multipass-autoscaler/internal/config"
)

func (h *harness) target() int {
	h.t.Helper()
	found, err := h.p.Group("small")
	h.must(err)
	return found.Target
}

func (h *harness) refuses(err, want error) {
	h.t.Helper()
	if !errors.Is(err, want) {
		h.fatalf("got %v, want %v", err, want)
	}
}

func TestIncreaseIsOneCommitAndShowsAtOnce(t *testing.T) {
	run(t, func(c *config.Config) { c.NodeGroups[0].Max = 100 }, func(h *harness) {
		h.open()
		before := h.commits
		h.increase("small", 100)
		h.equal("commits", h.commits-before, 1)
		h.equal("target", h.target(), 100)
		instances, _ := h.p.Instances("small")
		group, ours := h.p.GroupOf(instances[99].ID)
		h.equal("group", []any{group.Name, group.Max, ours}, []any{"small", 100, true})
	})
}

func TestAbsurdRequestsChangeNothing(t *testing.T) {
	run(t, nil, func(h *harness) {
		node := h.grow(1)[0]
		h.wait(time.Minute)
		before := h.commits
		for _, delta := range []int{0, -1, 5, math.MaxInt, math.MinInt} {
			h.refuses(h.p.Increase("small", delta), ErrInvalid)
		}
		h.refuses(h.p.Increase("large", 1), ErrUnknownGroup)
		h.refuses(h.p.Increase("control-plane", 1), ErrUnknownGroup)
		h.refuses(h.p.DecreaseTarget("small", 1), ErrInvalid)
		h.refuses(h.p.DeleteInstances("other", []string{node.ID}), ErrInvalid)
		h.refuses(h.p.DeleteInstances("large", nil), ErrUnknownGroup)
		h.refuses(h.p.DeleteNode("primary", true), ErrUnknownNode)
		h.refuses(h.p.StopNode(""), ErrUnknownNode)
		_, err := h.p.Scale(h.ctx, "small", 6, false)
		h.refuses(err, ErrInvalid)
		h.must(h.p.DecreaseTarget("small", math.MinInt))
		h.equal("commits", h.commits-before, 0)
	})
}

func TestDecreaseCancelsOnlyWhatNeverRegistered(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.grow(1)
		h.trouble("join", neverReady)
		h.increase("small", 1)
		h.until("it has registered", func(s Status) bool { return h.node(s.Instances[1].Name) != nil })
		h.wait(time.Second)
		h.increase("small", 2)
		h.must(h.ask(func() error { return h.p.DecreaseTarget("small", -4) }))
		h.equal("target", h.target(), 2)
		h.untilPhases(Running, Joining)
	})
}

func TestDeletingTwiceOrAtTheMinimumSucceeds(t *testing.T) {
	run(t, func(c *config.Config) { c.NodeGroups[0].Min = 1 }, func(h *harness) {
		first := h.untilPhases(Running)[0]
		h.remove(first)
		h.remove(first)
		second := h.untilPhases(Running)[0]
		h.remove(first)
		_, ours := h.p.GroupOf(first.ID)
		h.equal("replaced, and the first still ours", []bool{second.ID != first.ID, ours}, []bool{true, false})
		h.settle()
	})
}

func TestScaleTakesTheEmptiestAndSparesLocalData(t *testing.T) {
	run(t, nil, func(h *harness) {
		nodes := h.grow(3)
		h.locked(func() {
			h.workloads[nodes[0].Name] = Workload{Pods: 2}
			h.workloads[nodes[1].Name] = Workload{Pods: 9}
			h.workloads[nodes[2].Name] = Workload{Pods: 1, LocalData: []string{"default/db"}, Pin: "pod default/db has local storage"}
		})
		h.p.Survey(h.ctx)
		h.equal("why it stays", h.p.Status().Instances[2].Detail, "stays: pod default/db has local storage")
		for size, want := range []Scaled{
			{From: 3, To: 2, Removed: []string{nodes[0].ID}},
			{From: 2, To: 1, Removed: []string{nodes[1].ID}},
			{From: 1, To: 0, Removed: []string{nodes[2].ID}, LocalData: []string{"default/db"}},
		} {
			h.must(h.ask(func() error {
				scaled, err := h.p.Scale(h.ctx, "small", 2-size, false)
				h.equal("scaled", scaled, want)
				return err
			}))
		}
		h.settle()
	})
}

func TestScaleDoesNotChooseWhoseDataIsLost(t *testing.T) {
	run(t, nil, func(h *harness) {
		nodes := h.grow(4)
		h.locked(func() {
			h.workloads[nodes[0].Name] = Workload{Pods: 1, LocalData: []string{"default/db-0"}}
			h.workloads[nodes[1].Name] = Workload{Pods: 1, LocalData: []string{"default/db-1"}}
			h.workloads[nodes[2].Name] = Workload{Pods: 9}
			h.workloads[nodes[3].Name] = Workload{Pods: 1, Unowned: []string{"default/shell"}}
		})
		scale := func(size int, force bool) (scaled Scaled, err error) {
			err = h.ask(func() error {
				scaled, err = h.p.Scale(h.ctx, "small", size, force)
				return err
			})
			return scaled, err
		}

		_, err := scale(1, false)
		h.contains(fmt.Sprint(err), nodes[0].Name+" (default/db-0)")
		h.equal("target after the refusal", h.target(), 4)

		scaled, err := scale(2, false)
		h.must(err)
		h.equal("scaled", scaled, Scaled{From: 4, To: 2, Removed: []string{nodes[2].ID, nodes[3].ID}, LocalData: []string{"default/shell"}})
		h.settle()

		scaled, err = scale(1, true)
		h.must(err)
		h.equal("forced", scaled, Scaled{From: 2, To: 1, Removed: []string{nodes[1].ID}, LocalData: []string{"default/db-1"}})
		h.settle()
	})
}

func TestRequestsAreAnsweredWhileEverythingHangs(t *testing.T) {
	run(t, nil, func(h *harness) {
		node := h.grow(2)[0]
		h.locked(func() { h.daemonHung, h.apiDown = true, true })
		h.increase("small", 2)
		h.remove(node)
		h.wait(30 * time.Second)
		h.increase("other", 1)
		h.equal("target", h.target(), 3)
		err := h.ask(func() error {
			_, err := h.p.Scale(h.ctx, "small", 0, false)
			return err
		})
		h.contains(err.Error(), "finding the emptiest nodes")
	})
}

func TestAFullDiskRefusesRequestsAndLosesNothing(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.increase("small", 1)
		h.wait(time.Second)
		h.locked(func() { h.diskFull = true })
		h.contains(h.ask(func() error { return h.p.Increase("small", 1) }).Error(), "no space left")
		h.equal("target", h.target(), 1)
		h.wait(time.Minute)
		h.equal("problems", h.p.Status().Problems, []string{"writing the store: no space left on device"})
		h.locked(func() { h.diskFull = false })
		h.untilPhases(Running)
		h.equal("launches", h.count("launch"), 1)
	})
}
