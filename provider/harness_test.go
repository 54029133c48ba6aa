package provider

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/lifecycle"
)

func TestMain(m *testing.M) {
	// The histories are the same from run to run, unless the command line says otherwise.
	for name, value := range map[string]string{"logtostderr": "true", "rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	flag.Parse()
	// A failing test prints its own events; the log would hold those of all the others too.
	os.Stderr, _ = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	m.Run()
}

type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// harness runs a provider in a fake world, in virtual time.
type harness struct {
	*world
	t        reporter
	config   *config.Config
	stateDir string
	end      context.CancelFunc

	// ownsCluster is true if each process asks for a control plane, as under up.
	ownsCluster bool
	pulling     atomic.Bool

	p       *Provider
	process *process
	ctx     context.Context
	exited  chan struct{}

	// story has a lock of its own, so that a test can fail while it holds the world's.
	storyMu sync.Mutex
	story   []string
}

func (h *harness) observe(event Event) {
	h.storyMu.Lock()
	defer h.storyMu.Unlock()
	h.story = append(h.story, fmt.Sprintf("%s %s %s: %s", event.Reason, event.ID, event.Name, event.Message))
}

func (h *harness) events() []string {
	h.storyMu.Lock()
	defer h.storyMu.Unlock()
	return slices.Clone(h.story)
}

var smallShape = config.Shape{CPUs: 2, Memory: 2 * config.GiB, Disk: 10 * config.GiB}

func testGroup(name string) config.NodeGroup {
	return config.NodeGroup{Name: name, Max: 5, Shape: smallShape, Image: "24.04", Join: true}
}

func testConfig() *config.Config {
	return &config.Config{
		Cluster: "dev", Image: "24.04", ControlPlane: smallShape,
		NodeGroups: []config.NodeGroup{testGroup("small"), testGroup("other")},
		Multipass:  config.Multipass{Parallelism: 4, Timeouts: config.Timeouts{Launch: 5 * time.Minute, Command: time.Minute}},
	}
}

func newHarness(t reporter, cfg *config.Config) *harness {
	w := &world{
		vms:   map[string]*fakeVM{"primary": {power: lifecycle.PowerRunning}, "dev-small-aaaa-aaaaa": {power: lifecycle.PowerStopped}},
		nodes: map[string]*corev1.Node{}, tokens: map[string]bool{}, fetching: map[string]bool{}, disk: map[string][]byte{},
		jitter: rand.New(rand.NewPCG(1, 1)), driver: "qemu", uid: "uid-1", canClone: true,
		away: map[string]bool{}, troubles: map[string][]trouble{}, budgeted: map[string]bool{}, workloads: map[string]Workload{},
		ordered: map[string]bool{}, released: map[string]bool{}, taken: map[string]bool{}, deferred: map[string]bool{},
	}
	h := &harness{world: w, t: t, config: cfg}
	w.ended, h.end = context.WithCancel(context.Background())
	w.background.Go(func() {
		heard := map[string]time.Time{}
		for sleep(w.ended, 500*time.Millisecond) == nil {
			w.locked(func() { w.runKubelets(heard) })
		}
	})
	return h
}

// run gives the test a running provider, and checks the promises at the end.
func run(t *testing.T, configure func(*config.Config), test func(*harness)) {
	t.Helper()
	stateDir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		cfg := testConfig()
		if configure != nil {
			configure(cfg)
		}
		h := newHarness(t, cfg)
		h.stateDir = stateDir
		defer h.close()
		h.start()
		test(h)
		h.checkPromises()
	})
}

func (h *harness) close() {
	h.kill()
	h.end()
	h.background.Wait()
}

// open starts a process that does not run yet.
func (h *harness) open() {
	h.t.Helper()
	h.kill()
	h.process = &process{world: h.world, using: map[string]bool{}}
	h.ctx, h.process.cancel = context.WithCancel(h.ended)
	var records map[string][]byte
	h.locked(func() { records = maps.Clone(h.disk) })
	cfg := *h.config
	cfg.NodeGroups = slices.Clone(cfg.NodeGroups)
	p, err := newProvider(Options{Config: &cfg, StateDir: h.stateDir, Drivers: fakeDrivers{process: h.process}.all(), Observe: h.observe, Images: h.library.list, Pulling: h.pulling.Load}, h.process, records)
	h.must(err)
	h.p = p
}

func (h *harness) runDetached() {
	h.exited = make(chan struct{})
	go func(p *Provider, ctx context.Context, exited chan struct{}) {
		defer close(exited)
		_ = p.Run(ctx)
	}(h.p, h.ctx, h.exited)
}

func (h *harness) start() {
	h.t.Helper()
	h.open()
	h.must(h.p.Attach(h.ctx, fakeCluster{h.process}))
	h.runDetached()
	if p, ctx := h.p, h.ctx; h.ownsCluster {
		h.background.Go(func() { _, _ = p.AwaitControlPlane(ctx, true) })
	}
	synctest.Wait()
}

// kill is kill -9: from here on, nothing that the process does reaches the world.
func (h *harness) kill() {
	if h.process != nil {
		h.locked(func() { h.process.dead = true })
		h.process.cancel()
	}
	if h.exited != nil {
		<-h.exited
	}
}

func (h *harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.fatalf("%v", err)
	}
}

func (h *harness) fatalf(format string, args ...any) {
	h.t.Helper()
	events := h.events()
	h.t.Fatalf("%s\nevents:\n%s", fmt.Sprintf(format, args...), strings.Join(events[max(len(events)-60, 0):], "\n"))
}

// ask makes a request, which must be answered in time.
func (h *harness) ask(request func() error) error {
	h.t.Helper()
	synctest.Wait()
	h.locked(func() { h.requesting = true })
	defer h.locked(func() { h.requesting = false })
	began := time.Now()
	err := request()
	if took := time.Since(began); took >= 5*time.Second {
		h.fatalf("promise 5: a request took %s", took)
	}
	return err
}

func (h *harness) wait(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

// until waits for a condition.
func (h *harness) until(what string, holds func(Status) bool) {
	h.t.Helper()
	began := time.Now()
	for synctest.Wait(); !holds(h.p.Status()); h.wait(100 * time.Millisecond) {
		if time.Since(began) > 30*time.Minute {
			h.fatalf("never saw that %s: %+v", what, h.p.Status())
		}
	}
}

// untilPhases waits until these are the phases of all instances, oldest first.
func (h *harness) untilPhases(want ...Phase) []InstanceStatus {
	h.t.Helper()
	h.until(fmt.Sprint("the phases are ", want), func(status Status) bool {
		return slices.EqualFunc(status.Instances, want, func(in InstanceStatus, phase Phase) bool { return in.Phase == phase })
	})
	return h.p.Status().Instances
}

// grow adds nodes to the group small, and returns all instances once they run.
func (h *harness) grow(count int) []InstanceStatus {
	h.t.Helper()
	total := len(h.p.Status().Instances) + count
	h.increase("small", count)
	return h.untilPhases(slices.Repeat([]Phase{Running}, total)...)
}

func (h *harness) increase(group string, count int) {
	h.t.Helper()
	h.must(h.ask(func() error { return h.p.Increase(group, count) }))
}

func (h *harness) remove(in InstanceStatus) {
	h.t.Helper()
	h.must(h.ask(func() error { return h.p.DeleteInstances(in.Group, []string{in.ID}) }))
}

func (h *harness) trouble(operation string, troubles ...trouble) {
	h.locked(func() { h.troubles[operation] = append(h.troubles[operation], troubles...) })
}

// count returns how often Multipass was asked for an operation.
func (h *harness) count(operation string) (count int) {
	h.locked(func() {
		for _, call := range h.calls {
			if strings.Fields(call)[0] == operation {
				count++
			}
		}
	})
	return count
}

func (h *harness) node(name string) (node *corev1.Node) {
	h.locked(func() { node = h.nodes[name] })
	return node
}

func (h *harness) vm(name string) (vm *fakeVM) {
	h.locked(func() {
		if h.vms[name] != nil {
			vm = new(*h.vms[name])
		}
	})
	return vm
}

// settle waits until promise 2 holds. Like the autoscaler, it deletes the instances that failed.
func (h *harness) settle() {
	h.t.Helper()
	var problem string
	for began := time.Now(); time.Since(began) < 30*time.Minute; h.wait(5 * time.Second) {
		status := h.p.Status()
		for _, in := range status.Instances {
			if in.Phase == Failed {
				h.remove(in)
			}
		}
		if h.locked(func() { problem = h.disagreement(status) + h.misbeliefs(h.p) + h.neglect() }); problem == "" {
			return
		}
	}
	h.checkPromises()
	h.fatalf("promise 2: still after 30 minutes:\n%s\n%+v", problem, h.p.Status().Machines)
}

func (h *harness) checkPromises() {
	h.t.Helper()
	status := h.p.Status()
	var violations []string
	h.locked(func() {
		if strings.Contains(fmt.Sprint(status, h.events()), fakeToken) {
			h.violate("promise 6: the token is in the status or an event")
		}
		violations = h.violations
	})
	if len(violations) > 0 {
		h.fatalf("%s", strings.Join(violations, "\n"))
	}
}

func (h *harness) equal(what string, got, want any) {
	h.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		h.fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (h *harness) contains(text, want string) {
	h.t.Helper()
	if !strings.Contains(text, want) {
		h.fatalf("got %q, want it to hold %q", text, want)
	}
}

func (h *harness) scale(size int, consent Consent) (scaled Scaled, err error) {
	err = h.ask(func() error {
		scaled, err = h.p.Scale(h.ctx, "small", size, consent)
		return err
	})
	return scaled, err
}

func holding(holder string) Workload { return Workload{Pods: 1, Data: []Data{{Holder: holder}}} }

// sleepHost has the provider find that this much time has passed without it.
func (h *harness) sleepHost(duration time.Duration) {
	h.locked(func() {
		for _, vm := range h.vms {
			vm.clockLags = true
		}
	})
	h.p.note(func() { h.p.clock.read = h.p.clock.read.Add(-duration) })
}

// startCluster does what the command start does before it attaches the cluster.
func (h *harness) startCluster() error {
	if _, err := h.p.Start(h.ctx); err != nil {
		return err
	}
	return h.p.AwaitStart(h.ctx)
}

func (h *harness) destroy() error {
	h.open()
	h.must(h.p.Attach(h.ctx, fakeCluster{h.process}))
	h.locked(func() { h.destroying = true })
	return h.p.Destroy(h.ctx)
}
