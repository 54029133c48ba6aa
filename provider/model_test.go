package provider

import (
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"testing/cryptotest"
	"time"

	"pgregory.net/rapid"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

// TestPromisesHoldInAnyHistory mixes requests, faults and kills, ends the faults, and checks what is left.
// The seed also decides the names, and the order in which commands end. What Go does not let it decide is the
// order of map iteration, and of goroutines that become ready together.
func TestPromisesHoldInAnyHistory(test *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	stateDir := test.TempDir()
	rapid.Check(test, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		cryptotest.SetGlobalRandom(test, seed)
		rapid.SyncTest(t, func(t *rapid.T) {
			m := model{newHarness(t, drawConfig(t))}
			m.jitter, m.stateDir, m.ownsCluster = rand.New(rand.NewPCG(seed, 0)), stateDir, rapid.Bool().Draw(t, "up")
			defer m.close()
			m.start()
			t.Repeat(map[string]func(*rapid.T){
				"increase": m.increase, "increase again": m.increase, "decrease": m.decrease, "scale": m.scale, "command": m.command,
				"wait": m.pause, "wait again": m.pause, "wait more": m.pause,
				"trouble": m.addTrouble, "outage": m.outage, "partition": m.partition, "by hand": m.byHand, "data": m.storeData,
				"kill": m.killSoon, "reconfigure": m.reconfigure, "rollout": m.rollOut,
				"image or fault": func(t *rapid.T) {
					drawFrom(t, "event", map[string]func(*rapid.T){"image": m.loadImage, "fault": m.rehearse})(t)
				},
				"upheaval": func(t *rapid.T) {
					drawFrom(t, "event", map[string]func(*rapid.T){
						"sleep": m.sleep, "move": m.move, "stop and start": m.stopAndStart, "lose the store": m.loseStore, "lose a host": m.loseHost,
					})(t)
				},
				"": func(*rapid.T) { m.revive(); m.checkPromises() },
			})
			m.endFaults()
			m.settle()
			m.provideOnceMore()
			m.leaveNothing()
			m.checkPromises()
		})
	})
}

type model struct {
	*harness
}

func drawConfig(t *rapid.T) *config.Config {
	cfg := testConfig()
	cfg.Multipass.Clone = rapid.Bool().Draw(t, "clone")
	cfg.Multipass.Parallelism = rapid.IntRange(1, 4).Draw(t, "parallelism")
	cfg.Budget.Memory = rapid.SampledFrom([]config.Size{0, 6 * config.GiB, 12 * config.GiB}).Draw(t, "memory")
	cfg.Budget.Disk = rapid.SampledFrom([]config.Size{0, 40 * config.GiB}).Draw(t, "disk")
	small := &cfg.NodeGroups[0]
	small.Min, small.Max = rapid.IntRange(0, 1).Draw(t, "min"), rapid.IntRange(1, 5).Draw(t, "max")
	small.Standby = config.Standby{
		Running: rapid.IntRange(0, 1).Draw(t, "running"), Suspended: rapid.IntRange(0, 1).Draw(t, "suspended"),
		Stopped: rapid.IntRange(0, 1).Draw(t, "stopped"), Asleep: rapid.IntRange(0, 1).Draw(t, "asleep"),
	}
	small.Labels = map[string]string{"node-role.kubernetes.io/worker": ""}
	small.Mounts = map[string]string{"/src": "/src"}
	cfg.Hosts = rapid.SampledFrom([][]config.Host{nil, nil, {here, attic}, {attic, here}, {attic, here, loft}}).Draw(t, "hosts")
	if len(cfg.Hosts) > 0 && rapid.IntRange(0, 3).Draw(t, "stays here") > 0 {
		small.Mounts = nil
	}
	cfg.NodeGroups[1].Image = rapid.SampledFrom([]string{"24.04", "26.04"}).Draw(t, "image")
	cfg.NodeGroups[1].Join = rapid.Bool().Draw(t, "join") || len(cfg.Hosts) > 0
	if len(cfg.Hosts) == 3 {
		cfg.NodeGroups[1].Arch = archOf("loft")
	}
	cfg.NodeGroups = cfg.NodeGroups[:rapid.IntRange(1, 2).Draw(t, "groups")]
	return cfg
}

func drawGroup(t *rapid.T) string {
	return rapid.SampledFrom([]string{"small", "small", "other", "unknown"}).Draw(t, "group")
}

// drawOne takes by position, because names differ from run to run.
func drawOne[T any](t *rapid.T, from []T) T {
	position := rapid.IntRange(0, 20).Draw(t, "which")
	if len(from) == 0 {
		t.Skip("there is none")
	}
	return from[position%len(from)]
}

// The requests below may be refused: the promises are about those that reach the store.

func (m model) increase(t *rapid.T) {
	group, delta := drawGroup(t), rapid.IntRange(-1, 3).Draw(t, "delta")
	var before int
	m.locked(func() { before = len(m.ordered) })
	if m.ask(func() error { return m.p.Increase(group, delta) }) == nil {
		m.locked(func() {
			if len(m.ordered) < before+delta {
				m.violate("promise 3: an increase was acknowledged before it was in the store")
			}
		})
	}
}

func (m model) decrease(t *rapid.T) {
	group, delta := drawGroup(t), rapid.IntRange(-3, 1).Draw(t, "delta")
	_ = m.ask(func() error { return m.p.DecreaseTarget(group, delta) })
}

func (m model) scale(t *rapid.T) {
	group, size := drawGroup(t), rapid.IntRange(0, 4).Draw(t, "size")
	consent := Consent{LoseData: rapid.IntRange(0, 3).Draw(t, "lose data") == 3, OverrideBudgets: rapid.Bool().Draw(t, "override")}
	_ = m.ask(func() error {
		m.locked(func() { m.choosing = !consent.LoseData })
		defer m.locked(func() { m.choosing = false })
		_, err := m.p.Scale(m.ctx, group, size, consent)
		return err
	})
}

func (m model) storeData(*rapid.T) {
	m.locked(func() {
		for name, node := range m.nodes {
			if marks.TakesPods(node) && node.Annotations[marks.IndexAnnotation] != "1" {
				m.workloads[name] = holding("default/db")
			}
		}
	})
}

func (m model) command(t *rapid.T) {
	in := drawOne(t, m.p.Status().Instances)
	commands := map[string]func() error{
		"delete":   func() error { return m.p.DeleteInstances(in.Group, []string{in.ID, in.ID, "multipass://gone"}) },
		"misplace": func() error { return m.p.DeleteInstances("other", []string{in.ID}) },
		"force":    func() error { return m.p.DeleteNode(in.ID, true) },
		"stop":     func() error { return m.p.StopNode(in.ID) },
		"start":    func() error { return m.p.StartNode(in.ID) },
	}
	_ = m.ask(drawFrom(t, "command", commands))
}

func drawFrom[V any](t *rapid.T, label string, choices map[string]V) V {
	return choices[rapid.SampledFrom(slices.Sorted(maps.Keys(choices))).Draw(t, label)]
}

func (m model) pause(t *rapid.T) {
	m.wait(rapid.SampledFrom([]time.Duration{
		70 * time.Second, 12 * time.Second, 3 * time.Second, 300 * time.Millisecond, 6 * time.Minute,
	}).Draw(t, "for"))
}

func (m model) addTrouble(t *rapid.T) {
	type call struct {
		operation string
		trouble   trouble
	}
	calls := []call{{"launch", lie}, {"launch", late}, {"clone", late}, {"start", late}, {"join", lie}, {"join", neverReady}, {"poweroff", lie}}
	for _, operation := range []string{"launch", "clone", "install", "seal", "resize", "mount", "start", "suspend", "resume", "prime", "join", "confirm", "init", "follow", "image", "tend", "poweroff", "delete", "list"} {
		calls = append(calls, call{operation, refuse}, call{operation, crash}, call{operation, hang})
	}
	calls = append(calls, call{"launch", squat}, call{"clone", squat})
	next := rapid.SampledFrom(calls).Draw(t, "trouble")
	m.trouble(next.operation, next.trouble)
}

func (m model) outage(t *rapid.T) {
	flag := drawFrom(t, "outage", map[string]*bool{
		"daemon down": &m.daemonDown, "daemon hung": &m.daemonHung, "API server": &m.apiDown,
		"watch": &m.watchStalled, "disk": &m.diskFull, "pod network": &m.networkDown,
	})
	lasts := rapid.SampledFrom([]time.Duration{5 * time.Second, 90 * time.Second, 8 * time.Minute}).Draw(t, "lasts")
	m.locked(func() { *flag = true })
	m.background.Go(func() {
		_ = sleep(m.ended, lasts)
		m.locked(func() { *flag = false })
	})
}

func (m model) byHand(t *rapid.T) {
	name := drawOne(t, m.p.Status().Machines).Name
	act := drawFrom(t, "act", map[string]func(*fakeVM){
		"delete VM":              func(*fakeVM) { delete(m.vms, name); m.taken[name] = true },
		"delete Node":            func(*fakeVM) { delete(m.nodes, name) },
		"stop":                   func(vm *fakeVM) { vm.power = lifecycle.PowerStopped },
		"start":                  (*fakeVM).boot,
		"suspend":                func(vm *fakeVM) { vm.power = lifecycle.PowerSuspended },
		"delete VM, recoverably": func(vm *fakeVM) { vm.power = lifecycle.PowerDeleted },
		"blur":                   func(vm *fakeVM) { vm.power = lifecycle.PowerUnknown },
		"freeze":                 func(vm *fakeVM) { vm.frozen = true },
		"budget":                 func(*fakeVM) { m.budgeted[name] = true },
		"restart the daemon": func(*fakeVM) {
			for _, vm := range m.vms {
				if vm.power == lifecycle.PowerRunning && vm.ours {
					vm.power = lifecycle.PowerSuspended
				}
			}
		},
	})
	m.locked(func() {
		if vm := m.vms[name]; vm != nil {
			act(vm)
		}
	})
}

func (m model) killSoon(t *rapid.T) {
	moments := rapid.IntRange(1, 30).Draw(t, "moments")
	m.locked(func() { m.process.lifeLeft = moments })
}

func (m model) reconfigure(t *rapid.T) {
	m.config = drawConfig(t)
	m.start()
}

func (m model) revive() {
	if m.ctx.Err() != nil {
		m.start()
	}
}

func (m model) endFaults() {
	m.locked(func() {
		m.process.lifeLeft = 0
		clear(m.troubles)
		clear(m.budgeted)
	})
	m.revive()
	m.p.ClearFaults("", 0)
	m.wait(lateBy + 8*time.Minute)
	m.locked(func() {
		// Nodes are the user's to bring back. The provider must get over the rest by itself.
		for _, vm := range m.vms {
			if (vm.registration != nil || vm.leads) && vm.power != lifecycle.PowerStopped {
				vm.frozen, vm.power = false, lifecycle.PowerRunning
			}
		}
	})
}

// provideOnceMore shows that nothing is stuck: with all nodes gone, a new one can be had.
func (m model) provideOnceMore() {
	for _, in := range m.p.Status().Instances {
		m.remove(in)
	}
	m.settle()
	// A template that was spoiled unseen takes a few failures to find out.
	for attempt := 0; m.p.Status().Groups[0].Ready == 0; attempt++ {
		if attempt > templateStrikes {
			m.fatalf("no node can be had: %+v", m.p.Status())
		}
		if m.target() == 0 {
			m.harness.increase("small", 1)
		}
		m.wait(longestBackoff)
		m.settle()
	}
}
