package provider

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

var (
	here  = config.Host{Name: "here", Network: "br0"}
	attic = config.Host{Name: "attic", SSH: "me@attic", Network: "br0"}
	loft  = config.Host{Name: "loft", SSH: "loft", Network: "eth0"}
)

// twoHosts has room for one node here, and for four in the attic.
func twoHosts(cfg *config.Config) {
	cfg.Hosts, cfg.Budget.Memory = []config.Host{here, attic}, smallShape.Memory
	cfg.NodeGroups = cfg.NodeGroups[:1]
}

// atticFirst has room on both.
func atticFirst(cfg *config.Config) {
	cfg.Hosts, cfg.NodeGroups = []config.Host{attic, here}, cfg.NodeGroups[:1]
}

func (h *harness) cut(host string, away bool) { h.locked(func() { h.away[host] = away }) }

func (h *harness) vmsOn(host string) (names []string) {
	h.locked(func() {
		names = slices.DeleteFunc(h.ourVMs(), func(name string) bool { return h.vms[name].host != host })
	})
	return names
}

func hostsOf(instances []InstanceStatus) (hosts []string) {
	for _, in := range instances {
		hosts = append(hosts, in.Host)
	}
	return hosts
}

func TestEachHostHasItsOwnBudget(t *testing.T) {
	run(t, twoHosts, func(h *harness) {
		h.wait(time.Second)
		nodes := h.grow(5)
		h.equal("hosts", hostsOf(nodes), []string{"here", "attic", "attic", "attic", "attic"})
		for _, in := range nodes {
			h.equal("label", h.node(in.Name).Labels[marks.HostLabel], in.Host)
		}
		h.contains(h.p.Prospects()[0].Shortage.Error(), "on here, the host budget is spent")
		h.contains(h.p.Prospects()[0].Shortage.Error(), "on attic, the host budget is spent: the VM needs 2Gi of memory, and 8Gi of 8Gi")
	})
}

func TestEachHostHasItsOwnTemplateAndPool(t *testing.T) {
	run(t, func(cfg *config.Config) {
		atticFirst(cfg)
		cfg.Multipass.Clone, cfg.NodeGroups[0].Standby.Running = true, 1
	}, func(h *harness) {
		h.until("both have a standby VM", func(status Status) bool { return status.Groups[0].Waiting.Running == 2 })
		h.equal("VMs", []int{len(h.vmsOn("")), len(h.vmsOn("attic"))}, []int{2, 2})
		h.equal("hosts", hostsOf(h.grow(2)), []string{"attic", "here"})
	})
}

func TestAGroupStaysOnItsHosts(t *testing.T) {
	for want, restrict := range map[string]func(*config.NodeGroup){
		"attic": func(g *config.NodeGroup) { g.Hosts = []string{"attic"} },
		"here":  func(g *config.NodeGroup) { g.Mounts = map[string]string{"/src": "/src"} },
		"loft":  func(g *config.NodeGroup) { g.Arch = "riscv64" },
	} {
		run(t, func(cfg *config.Config) {
			cfg.Hosts = []config.Host{attic, here, loft}
			restrict(&cfg.NodeGroups[0])
		}, func(h *harness) {
			h.equal("hosts", hostsOf(h.grow(3)), slices.Repeat([]string{want}, 3))
			template, err := h.p.Template("small")
			h.must(err)
			h.equal("the template's host", template.Labels[marks.HostLabel], want)
			h.equal("its architecture", template.Labels[corev1.LabelArchStable], archOf(want))
		})
	}
}

func TestAGroupKeepsToOneArchitecture(t *testing.T) {
	run(t, func(cfg *config.Config) {
		cfg.Hosts, cfg.Budget.Memory = []config.Host{here, loft}, smallShape.Memory
		cfg.NodeGroups[1].Arch = "s390x"
	}, func(h *harness) {
		h.wait(time.Second)
		h.grow(1)
		h.increase("small", 1)
		h.untilPhases(Running, Failed)
		h.increase("other", 1)
		failures := map[string]string{}
		for _, in := range h.untilPhases(Running, Failed, Failed)[1:] {
			failures[in.Group] = in.Failure.Message
		}
		h.contains(failures["small"], "on here, the host budget is spent")
		h.contains(failures["other"], "none of the group's hosts is s390x")
	})
}

func TestARequestLeavesAHostThatIsCutOffInMidLaunch(t *testing.T) {
	for _, after := range []time.Duration{time.Second, 20 * time.Second, 50 * time.Second} {
		run(t, atticFirst, func(h *harness) {
			h.wait(time.Second)
			h.increase("small", 1)
			h.wait(after)
			h.cut("attic", true)
			h.equal("host", h.untilPhases(Running)[0].Host, "here")
			h.equal("VMs left in the attic", len(h.vmsOn("attic")), 1)
			h.cut("attic", false)
			h.settle()
			h.equal("VMs in the attic", h.vmsOn("attic"), []string{})
		})
	}
}

func TestNodesOfAHostThatSleepsAreReplacedAndComeBack(t *testing.T) {
	run(t, func(cfg *config.Config) {
		atticFirst(cfg)
		cfg.NodeGroups[0].Max = 1
	}, func(h *harness) {
		h.wait(time.Second)
		old := h.grow(1)[0]
		h.cut("attic", true)
		h.until("its pods are evicted", func(Status) bool { return marks.Evicting(h.node(old.Name)) })
		h.equal("what the autoscaler sees", h.p.CloudGroups()[0].Target, 0)
		h.equal("the room that it has", h.p.CloudGroups()[0].Max, 1)
		h.equal("hosts", hostsOf(h.grow(1)), []string{"attic", "here"})

		h.start()
		h.wait(time.Hour)
		h.equal("health", h.p.Status().Hosts[0].Health, lifecycle.HostAway)
		h.cut("attic", false)
		h.settle()
		h.equal("ready nodes", h.p.Status().Groups[0].Ready, 2)
	})
}

func TestWhatIsRemovedWhileItsHostIsAwayGoesWhenThatIsBack(t *testing.T) {
	run(t, atticFirst, func(h *harness) {
		h.wait(time.Second)
		node := h.grow(1)[0]
		h.cut("attic", true)
		h.remove(node)
		h.untilPhases()
		h.wait(time.Minute)
		h.equal("the Node is gone", h.node(node.Name) == nil, true)
		h.equal("VMs", h.vmsOn("attic"), []string{node.Name})
		h.cut("attic", false)
		h.settle()
	})
}

func TestAHostWithAReadyNodeIsNotForgotten(t *testing.T) {
	run(t, atticFirst, func(h *harness) {
		h.wait(time.Second)
		node := h.grow(1)[0]
		h.cut("attic", true)
		h.until("a listing has failed", func(s Status) bool { return s.Hosts[0].Health != lifecycle.HostAnswers })
		_, err := h.p.ForgetHost("attic")
		h.contains(fmt.Sprint(err), node.Name+" is Ready")
	})
}

func TestDownEndsOnceTheOnlyHostIsForgotten(t *testing.T) {
	run(t, func(cfg *config.Config) { cfg.Hosts = []config.Host{attic} }, func(h *harness) {
		h.wait(time.Second)
		h.grow(1)
		h.cut("attic", true)
		h.open()
		h.locked(func() { h.destroying = true })
		_, err := h.p.ForgetHost("attic")
		h.contains(fmt.Sprint(err), "has not been asked yet")
		h.p.AskHosts(h.ctx)
		_, err = h.p.ForgetHost("attic")
		h.must(err)
		h.must(h.p.Destroy(h.ctx))
	})
}

func TestAHostWithVMsKeepsItsName(t *testing.T) {
	run(t, atticFirst, func(h *harness) {
		h.wait(time.Second)
		h.grow(1)
		h.kill()
		renamed := *h.config
		renamed.Hosts = []config.Host{{Name: "loft", SSH: attic.SSH, Network: attic.Network}}
		_, err := newProvider(Options{Config: &renamed, Drivers: fakeDrivers{process: h.process}.all(), Images: h.library.list}, h.process, h.disk)
		h.contains(fmt.Sprint(err), "under the name attic, not loft")
	})
}

func TestAGroupKeepsTheArchitectureOfItsNodes(t *testing.T) {
	run(t, func(cfg *config.Config) { cfg.Hosts = []config.Host{loft, here} }, func(h *harness) {
		h.cut("loft", true)
		h.wait(time.Minute)
		h.grow(1)
		h.cut("loft", false)
		h.wait(time.Minute)
		h.increase("small", 1)
		h.equal("hosts", hostsOf(h.untilPhases(Running, Running)), []string{"here", "here"})
	})
}

func TestDownNamesWhatItCannotReachAndCanRunAgain(t *testing.T) {
	for _, comesBack := range []bool{true, false} {
		run(t, twoHosts, func(h *harness) {
			h.wait(time.Second)
			nodes := h.grow(2)
			_, err := h.p.ForgetHost("attic")
			h.contains(fmt.Sprint(err), "it answers")

			h.cut("attic", true)
			h.contains(fmt.Sprint(h.destroy()), nodes[1].Name+": cannot use Multipass on attic")
			h.equal("VMs here", h.vmsOn(""), []string{})
			if h.cut("attic", !comesBack); !comesBack {
				h.wait(time.Minute)
				left, err := h.p.ForgetHost("attic")
				h.must(err)
				h.equal("forgotten", left, []string{nodes[1].Name})
			}
			h.must(h.destroy())
			h.equal("the VM is gone", h.vm(nodes[1].Name) == nil, comesBack)
			h.equal("its Node is gone", h.node(nodes[1].Name) == nil, true)
		})
	}
}

func TestAHostThatLeavesTheConfigIsEmptiedByARollout(t *testing.T) {
	run(t, atticFirst, func(h *harness) {
		h.wait(time.Second)
		h.grow(1)
		h.config.Hosts = []config.Host{here}
		h.start()
		h.equal("differences", h.p.Status().Instances[0].Outdated, []string{"hosts"})
		_, err := h.p.StartRollout(h.ctx, "", RolloutOptions{})
		h.must(err)
		h.until("the attic is empty", func(status Status) bool { return len(status.Hosts) == 1 })
		h.equal("hosts", hostsOf(h.untilPhases(Running)), []string{"here"})
	})
}

func TestANameThatLeadsToAnotherMachineLosesNoVM(t *testing.T) {
	run(t, atticFirst, func(h *harness) {
		h.wait(time.Second)
		node := h.grow(1)[0]
		h.must(h.p.StopNode(node.Name))
		h.untilPhases(Stopped)
		h.config.Hosts = []config.Host{{Name: "attic", SSH: "elsewhere", Network: "br0"}, here}
		h.start()
		h.wait(10 * time.Minute)
		h.contains(strings.Join(h.p.Status().Problems, "\n"), "elsewhere has none of the VMs that were made at me@attic")
		h.untilPhases(Stopped)
	})
}

func TestAHostWhoseLaunchesFailComesLast(t *testing.T) {
	run(t, atticFirst, func(h *harness) {
		h.wait(time.Second)
		h.trouble("launch", refuse)
		h.increase("small", 1)
		h.remove(h.untilPhases(Failed)[0])
		h.untilPhases()
		h.equal("hosts", hostsOf(h.grow(1)), []string{"here"})
	})
}

// Allocations stand in for time, which a busy machine blurs. BenchmarkPass has that.
func TestAPassGrowsNoFasterThanTheNodes(t *testing.T) {
	var allocations []float64
	for _, nodes := range []int{100, 1000} {
		pass := largeCluster(t, nodes)
		allocations = append(allocations, testing.AllocsPerRun(3, pass))
	}
	if allocations[1] > 10*allocations[0] {
		t.Errorf("ten times the nodes take %v allocations", allocations)
	}
}

func BenchmarkPass(b *testing.B) {
	for _, nodes := range []int{100, 1000} {
		b.Run(fmt.Sprint(nodes, " nodes"), func(b *testing.B) {
			for pass := largeCluster(b, nodes); b.Loop(); {
				pass()
			}
		})
	}
}

// largeCluster returns a pass of a provider that has adopted its nodes on 20 hosts. It starts no work.
func largeCluster(t testing.TB, nodes int) (pass func()) {
	cfg := testConfig()
	for i := range 20 {
		cfg.Hosts = append(cfg.Hosts, config.Host{Name: fmt.Sprint("host-", i), SSH: fmt.Sprint("host-", i), Network: "br0"})
	}
	cfg.NodeGroups[0].Max = nodes
	h := newHarness(t, cfg)
	t.Cleanup(h.close)
	h.locked(func() {
		h.apiDown = true // No kubelet is played.
		for i := range nodes {
			name := fmt.Sprint("dev-small-", i)
			h.vms[name] = &fakeVM{ours: true, host: cfg.Hosts[i%20].Name, power: lifecycle.PowerRunning}
			h.nodes[name] = newFakeNode(name, blueprint.Registration{ProviderID: fmt.Sprint("multipass://dev/small/", i)}, "arm64")
			h.nodes[name].Annotations = map[string]string{marks.GroupAnnotation: "small", marks.ProvisionedAnnotation: "dev"}
			h.setReady(name, corev1.ConditionTrue)
		}
	})
	h.open()
	h.must(h.p.Attach(h.ctx, fakeCluster{h.process}))
	h.p.AskHosts(h.ctx)
	adopted, err := h.p.Adopt()
	h.must(err)
	h.equal("nodes", len(adopted), nodes)
	h.p.AskHosts(h.ctx)
	return func() {
		h.p.read(func() {
			h.p.serveRequests()
			for _, s := range h.p.chooseSteps() {
				h.p.runner.release(s)
			}
			h.must(h.p.commit())
			h.p.prune()
		})
	}
}

func TestAnImageIsNotCalledLoadedWhileAServingNodeLacksIt(t *testing.T) {
	run(t, atticFirst, func(h *harness) {
		h.wait(time.Second)
		node := h.grow(1)[0]
		h.cut("attic", true)
		h.until("a listing has failed", func(s Status) bool { return s.Hosts[0].Health != lifecycle.HostAnswers })
		h.contains(fmt.Sprint(h.load("app:dev", "sha256:1")), node.Name)
		h.until("the node is stranded", func(s Status) bool { return s.Groups[0].Stranded == 1 })
		h.must(h.load("app:dev", "sha256:2"))
		h.cut("attic", false)
	})
}

func TestANodeOnAHostThatItsGroupHasLeftIsNoModelForNewOnes(t *testing.T) {
	run(t, atticFirst, func(h *harness) {
		h.wait(time.Second)
		h.grow(1)
		h.config.NodeGroups[0].Hosts = []string{"here"}
		h.start()
		h.equal("groups", h.cloudGroups(), []string{"small 0<=0<=4", "small.outdated 0<=1<=1"})
	})
}
