package provider

import (
	"errors"
	"math"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/test/must"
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
		h.equal("group (group.ID)", group.ID, "small")
		h.equal("group (group.Max)", group.Max, 100)
		h.equal("group (ours)", ours, true)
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
		_, err := h.p.Scale(h.ctx, "small", 6, Consent{})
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
		h.equal("replaced", second.ID != first.ID, true)
		h.equal("the first still ours", ours, false)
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
		_, err := h.scale(1, Consent{})
		h.equal("cancelling launches", err, nil)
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

// stuckStore holds every write until it is closed.
type stuckStore struct {
	storage
	writing, closed chan struct{}
}

func (s stuckStore) Write(map[string][]byte) error {
	close(s.writing)
	<-s.closed
	return nil
}

func TestTheAutoscalersReadsDoNotWaitForTheDisk(t *testing.T) {
	p, err := Open(Options{Config: testConfig(), StateDir: t.TempDir(), Drivers: fakeDrivers{}.all()})
	must.Succeed(t, err)
	defer p.Close()
	disk := stuckStore{p.storage, make(chan struct{}), make(chan struct{})}
	p.storage = disk
	defer close(disk.closed)
	go func() { _ = p.Increase("small", 1) }()
	<-disk.writing

	answered := make(chan int)
	go func() {
		_, _ = p.Template("small")
		_, _ = p.GroupOf("")
		instances, _ := p.Instances("small")
		answered <- len(instances) + p.Groups()[0].Target
	}()
	select {
	case uncommitted := <-answered:
		if uncommitted > 0 {
			t.Error("they show what is not stored yet")
		}
	case <-time.After(time.Minute):
		t.Error("they wait for the write")
	}
}
