package provider

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/marks"
)

// outdate restarts the provider with another config for the group small.
func (h *harness) outdate() {
	h.config.NodeGroups[0].Labels = map[string]string{"generation": "two"}
	h.start()
	h.wait(time.Second)
}

func (h *harness) startRollout(options RolloutOptions) Rollout {
	h.t.Helper()
	rollout, err := h.p.StartRollout(h.ctx, "", options)
	h.must(err)
	return rollout
}

// outdated lists what each instance differs in, once no rollout is under way.
func (h *harness) outdated() (keys []string) {
	h.t.Helper()
	h.until("the rollout has ended", func(s Status) bool {
		return !slices.ContainsFunc(s.Instances, func(in InstanceStatus) bool { return in.InRollout || in.Phase != Running })
	})
	for _, in := range h.p.Status().Instances {
		keys = append(keys, fmt.Sprint(in.Outdated))
	}
	return keys
}

func (h *harness) cloudGroups() (limits []string) {
	for _, group := range h.p.CloudGroups() {
		limits = append(limits, fmt.Sprintf("%s %d<=%d<=%d", group.ID, group.Min, group.Target, group.Max))
	}
	return limits
}

func (h *harness) claim(node string) {
	h.locked(func() { h.workloads[node] = holding(ClaimPrefix + "default/data") })
	h.wait(time.Second)
}

func TestTheAutoscalerFindsUnlikeNodesInAGroupOfTheirOwn(t *testing.T) {
	run(t, func(c *config.Config) { c.NodeGroups[0].Min = 1 }, func(h *harness) {
		h.untilPhases(Running)
		h.increase("small", 1)
		old := h.untilPhases(Running, Running)
		h.config.NodeGroups[0].Image = "26.04"
		h.start()
		h.equal("differences", h.outdated(), []string{"[image]", "[image]"})
		h.equal("groups", h.cloudGroups(), []string{"small 1<=2<=5", "other 0<=0<=5"})

		h.outdate()
		h.equal("groups", h.cloudGroups(), []string{"small 0<=0<=3", "small.outdated 1<=2<=2", "other 0<=0<=5"})
		h.increase("small", 1)
		h.untilPhases(Running, Running, Running)
		h.equal("groups", h.cloudGroups(), []string{"small 1<=1<=3", "small.outdated 0<=2<=2", "other 0<=0<=5"})
		h.refuses(h.p.Increase("small.outdated", 1), ErrUnknownGroup)
		for range 2 {
			h.must(h.ask(func() error { return h.p.DeleteInstances("small.outdated", []string{old[0].ID, old[1].ID}) }))
			h.untilPhases(Running)
		}
		h.equal("groups", h.cloudGroups(), []string{"small 1<=1<=5", "other 0<=0<=5"})
	})
}

func TestARolloutReplacesOneNodeAtATimeAndOutlastsAKill(t *testing.T) {
	run(t, func(c *config.Config) { c.NodeGroups[0].Max = 2 }, func(h *harness) {
		old := h.grow(2)
		h.locked(func() { h.budgeted[old[0].Name] = true })
		h.outdate()
		h.equal("replacing", h.startRollout(RolloutOptions{}).Replacing, []string{old[0].ID, old[1].ID})
		h.untilPhases(Running, Running, Pending)
		h.start()
		h.wait(10 * time.Minute)
		h.untilPhases(Draining, Running, Running)
		h.locked(func() { clear(h.budgeted) })
		h.equal("differences", h.outdated(), []string{"[]", "[]"})
	})
}

func TestARolloutEndsWhenANewNodeFails(t *testing.T) {
	for name, spoil := range map[string]func(*harness){
		"join": func(h *harness) { h.trouble("join", refuse) },
		"rehearsed": func(h *harness) {
			_, err := h.p.AddFault(h.ctx, Fault{Group: "small", Kind: FaultCapacity, Count: 1})
			h.must(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, nil, func(h *harness) {
				h.grow(2)
				h.outdate()
				spoil(h)
				h.startRollout(RolloutOptions{})
				h.wait(10 * time.Minute)
				h.equal("differences", h.outdated(), []string{"[labels]", "[labels]"})
			})
		})
	}
}

func TestARolloutSparesData(t *testing.T) {
	run(t, nil, func(h *harness) {
		old := h.grow(3)
		h.outdate()
		h.claim(old[0].Name)
		h.locked(func() { h.workloads[old[1].Name] = holding("default/scratch") })
		h.equal("spared", len(h.startRollout(RolloutOptions{}).Spared), 2)
		// This claim comes while the node's successor is being made.
		h.untilPhases(Running, Running, Running, Pending)
		h.claim(old[2].Name)
		h.wait(10 * time.Minute)
		h.equal("differences", h.outdated(), []string{"[labels]", "[labels]", "[labels]"})

		h.startRollout(RolloutOptions{LoseData: true})
		h.equal("spared once the consent is taken back", len(h.startRollout(RolloutOptions{}).Spared), 3)
		h.equal("differences", h.outdated(), []string{"[labels]", "[labels]", "[labels]"})

		h.equal("replacing", h.startRollout(RolloutOptions{LoseData: true}).Replacing, []string{old[1].ID})
		h.equal("differences", h.outdated(), []string{"[labels]", "[labels]", "[]"})
	})
}

func TestARolloutKeepsToTheBudget(t *testing.T) {
	run(t, func(c *config.Config) { c.Budget.Memory = 2 * smallShape.Memory }, func(h *harness) {
		old := h.grow(2)
		h.outdate()
		_, err := h.p.StartRollout(h.ctx, "small", RolloutOptions{})
		h.refuses(err, ErrNoRoom)
		h.config.NodeGroups[0].Memory *= 2
		h.start()
		_, err = h.p.StartRollout(h.ctx, "small", RolloutOptions{DrainFirst: true})
		h.refuses(err, ErrNoRoom)

		h.config.NodeGroups[0].Memory /= 2
		h.start()
		h.locked(func() { h.budgeted[old[0].Name] = true })
		h.startRollout(RolloutOptions{DrainFirst: true})
		h.wait(time.Hour)
		h.locked(func() { clear(h.budgeted) })
		h.equal("differences", h.outdated(), []string{"[]", "[]"})
		h.equal("the most memory in use", h.peakMemory, 2*smallShape.Memory)
	})
}

func TestGroupsTakeTurnsAtTheRoomForOneMoreNode(t *testing.T) {
	run(t, func(c *config.Config) { c.Budget.Memory = 3 * smallShape.Memory }, func(h *harness) {
		h.grow(1)
		h.increase("other", 1)
		h.untilPhases(Running, Running)
		h.config.NodeGroups[1].Labels = map[string]string{"generation": "two"}
		h.outdate()
		h.startRollout(RolloutOptions{})
		h.equal("differences", h.outdated(), []string{"[]", "[]"})
	})
}

func TestANodeStaysForAsLongAsItHasAClaim(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		disabled := func() string { h.wait(time.Minute); return h.node(in.Name).Annotations[marks.ScaleDownDisabled] }
		h.claim(in.Name)
		h.refuses(h.p.DeleteInstances("small", []string{in.ID}), ErrInvalid)
		_, err := h.scale(0, Consent{LoseData: true})
		h.refuses(err, ErrInvalid)
		h.equal("scale-down disabled", disabled(), "true")
		h.start()
		h.must(h.p.StopNode(in.Name))
		h.untilPhases(Stopped)
		h.must(h.p.StartNode(in.Name))
		h.equal("after a stop", disabled(), "true")
		h.locked(func() { clear(h.workloads) })
		h.equal("without the claim", disabled(), "")
	})
}
