package provider

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"multipass-autoscaler/provider/lifecycle"
)

// The events of a history that reach beyond one request or one VM.

func (m model) loadImage(t *rapid.T) {
	p, ctx := m.p, m.ctx
	image := Image{rapid.SampledFrom([]string{"app", "db"}).Draw(t, "name"), rapid.SampledFrom([]string{"", "1", "2"}).Draw(t, "digest")}
	m.library.put(image)
	m.background.Go(func() { _ = p.SyncImages(ctx, image) })
	synctest.Wait()
}

func (m model) rollOut(t *rapid.T) {
	m.config.NodeGroups[0].Labels = map[string]string{"generation": rapid.SampledFrom([]string{"a", "b"}).Draw(t, "generation")}
	m.start()
	options := RolloutOptions{LoseData: rapid.Bool().Draw(t, "lose data"), DrainFirst: rapid.Bool().Draw(t, "drain first")}
	_ = m.ask(func() error {
		_, err := m.p.StartRollout(m.ctx, "", options)
		return err
	})
}

func (m model) rehearse(t *rapid.T) {
	fault := rapid.SampledFrom([]Fault{
		{Kind: FaultCapacity, Count: 2}, {Kind: FaultJoin, Count: 1}, {Kind: FaultSlow, Delay: time.Minute}, {Kind: FaultPreempt},
	}).Draw(t, "fault")
	fault.Group = "small"
	if fault.Kind != FaultPreempt {
		_, err := m.p.AddFault(m.ctx, fault)
		m.must(err)
		return
	}
	// It takes a node at once or not at all, so that the promises can tell which removal was asked for.
	_ = m.ask(func() error {
		m.locked(func() { m.choosing = true })
		defer m.locked(func() { m.choosing = false })
		added, err := m.p.AddFault(m.ctx, fault)
		m.p.ClearFaults("", added.ID)
		return err
	})
}

func (m model) sleep(t *rapid.T) {
	m.sleepHost(rapid.SampledFrom([]time.Duration{20 * time.Second, 8 * time.Hour}).Draw(t, "for"))
}

func (m model) partition(t *rapid.T) {
	machine := rapid.SampledFrom([]string{"attic", "attic", "loft"}).Draw(t, "machine")
	lasts := rapid.SampledFrom([]time.Duration{5 * time.Second, 90 * time.Second, 8 * time.Minute}).Draw(t, "lasts")
	m.cut(machine, true)
	m.background.Go(func() {
		_ = sleep(m.ended, lasts)
		m.cut(machine, false)
	})
}

// loseHost forgets the attic, and puts an empty machine in its place.
func (m model) loseHost(*rapid.T) {
	m.endFaults()
	m.cut("attic", true)
	m.wait(time.Minute)
	err := m.ask(func() error {
		_, err := m.p.ForgetHost("attic")
		return err
	})
	m.locked(func() {
		maps.DeleteFunc(m.vms, func(_ string, vm *fakeVM) bool { return err == nil && vm.host == "attic" })
	})
	m.cut("attic", false)
}

func (m model) move(*rapid.T) { m.moves.Add(1) }

// stopAndStart lets either command fail. What a stop that succeeds has found running, it must have stopped.
func (m model) stopAndStart(t *rapid.T) {
	m.open()
	bootsBefore := map[string]int{}
	m.locked(func() {
		for _, name := range m.ourVMs() {
			if m.vms[name].power == lifecycle.PowerRunning {
				bootsBefore[name] = m.vms[name].boots
			}
		}
	})
	if m.p.Stop(m.ctx) == nil {
		m.locked(func() {
			for name, boots := range bootsBefore {
				if vm := m.vms[name]; vm != nil && vm.power == lifecycle.PowerRunning && vm.boots == boots {
					m.violate("promise 11: %s runs on after a stop that succeeded", name)
				}
			}
		})
	}
	if rapid.Bool().Draw(t, "move") {
		m.move(t)
	}
	m.open()
	m.runDetached()
	ctx, cancel := context.WithTimeout(m.ctx, 2*time.Hour)
	defer cancel()
	if _, err := m.p.Start(ctx); err == nil && errors.Is(m.p.AwaitStart(ctx), context.DeadlineExceeded) && ctx.Err() != nil {
		m.fatalf("promise 11: start neither succeeds nor fails: %+v", m.p.Status().Machines)
	}
	m.start()
}

// loseStore has a new store adopt the nodes. Nothing proves the other VMs to be ours, so they become the user's.
func (m model) loseStore(t *rapid.T) {
	if m.ownsCluster || len(m.p.Groups()) > len(m.config.NodeGroups) {
		t.Skip("only serve can adopt, and only into the groups of its config")
	}
	m.endFaults()
	m.settle()
	instances := m.p.Status().Instances
	m.kill()
	m.wait(time.Minute)
	var want []string
	m.locked(func() {
		clear(m.disk)
		for name, vm := range m.vms {
			vm.ours = vm.ours && slices.ContainsFunc(instances, func(in InstanceStatus) bool { return in.Name == name && m.nodes[name] != nil })
		}
		maps.DeleteFunc(m.nodes, func(name string, _ *corev1.Node) bool { return m.vms[name] == nil || !m.vms[name].ours })
		clear(m.ordered)
		want = m.ourVMs()
	})
	m.start()
	m.wait(time.Second)
	var adopted []string
	m.must(m.ask(func() (err error) { adopted, err = m.p.Adopt(); return err }))
	m.equal("promise 2: the adopted nodes", adopted, want)
}

// leaveNothing is down.
func (m model) leaveNothing() {
	m.must(m.destroy())
	m.wait(time.Minute)
	m.locked(func() {
		if left := slices.Concat(m.ourVMs(), slices.Collect(maps.Keys(m.nodes)), slices.Collect(maps.Keys(m.tokens))); len(left) > 0 {
			m.violate("promise 2: down has left %s", left)
		}
	})
}
