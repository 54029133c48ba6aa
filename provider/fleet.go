package provider

import (
	"maps"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

// fleet is all that the provider knows, and the decisions that follow from it. It has no lock and starts no work.
type fleet struct {
	*ledger
	config   *config.Config
	stateDir string
	groups   blueprint.Groups
	// nodeTemplates keep their pointers for as long as their content stays the same.
	nodeTemplates map[string]*corev1.Node
	// hosts are in the order of the config.
	hosts    []*host
	hostByID map[string]*host
	guests   Guests
	images   []Image
	pulling  func() bool
	// wake has the loop make a pass. It takes the lock.
	wake func()

	// goal is that of lifecycle.Cluster.
	goal              lifecycle.Goal
	wantsControlPlane bool
	// cluster is nil until Attach.
	cluster  Cluster
	version  *version.Version
	nodes    map[string]*corev1.Node
	claims   claims
	live     map[string]*liveVM
	requests map[string]*request
	backoffs backoffs
	faults   faults
	clock    awakeClock
}

func newFleet(options Options, ledger *ledger) *fleet {
	f := &fleet{
		ledger:        ledger,
		config:        options.Config,
		stateDir:      options.StateDir,
		groups:        blueprint.New(options.Config, options.Bootstrap.Recipe),
		nodeTemplates: map[string]*corev1.Node{},
		guests:        options.Guests,
		pulling:       options.Pulling,
		claims:        claims{byVolume: map[string]*Claim{}},
		goal:          lifecycle.GoalRun,
		nodes:         map[string]*corev1.Node{},
		hostByID:      map[string]*host{},
		live:          map[string]*liveVM{},
		requests:      map[string]*request{},
		backoffs:      backoffs{},
		clock:         awakeClock{read: time.Now()},
	}
	for _, m := range f.machines.all() {
		f.groups.Retire(m.Group, m.Shape)
	}
	for _, in := range f.instances.all() {
		f.groups.Retire(in.Group, config.Shape{})
	}
	f.addHosts(options.Connect)
	f.defineNodeTemplates()
	return f
}

func (f *fleet) timeouts() config.Timeouts { return f.config.Multipass.Timeouts }

// defineNodeTemplates is due whenever the header has changed.
func (f *fleet) defineNodeTemplates() {
	reserved := blueprint.DefaultReserved()
	if f.cluster != nil {
		reserved = f.cluster.Reserved()
	}
	for name, group := range f.groups {
		placed := *group
		// Without hosts a real node has the last word, as this program may be running in emulation.
		if arch := f.assignHosts(group); len(f.config.Hosts) > 0 {
			placed.Arch = arch
		}
		template := placed.NodeTemplate(reserved, f.groups.MeasurementFor(&placed, f.header().Measured))
		if hosts := f.hostsOf(name); len(hosts) == 1 && hosts[0].Name != "" {
			template.Labels[marks.HostLabel] = hosts[0].Name
		}
		if !reflect.DeepEqual(template, f.nodeTemplates[name]) {
			f.nodeTemplates[name] = template
		}
	}
}

// advanceClock has every guest's clock set after the host has slept.
func (f *fleet) advanceClock() {
	if paused := f.clock.advance(); paused {
		for _, vm := range f.live {
			vm.done.Tend = false
		}
	}
}

// liveVM is what is known in memory of a VM and its Node.
type liveVM struct {
	sighting
	// doing is the turn of work on the VM, and asking that of work at the API server.
	doing, asking turn
	// readyUntil is when the Node was last seen to be Ready.
	readyUntil time.Duration
	invitation *Invitation
	check      lifecycle.Check
	failed     failedWork
}

// failedWork counts for as long as the machine stays in the state.
type failedWork struct {
	work  lifecycle.Work
	state lifecycle.State
	err   error
}

func (f *fleet) vm(name string) *liveVM {
	if f.live[name] == nil {
		f.live[name] = &liveVM{power: lifecycle.PowerUnchecked, since: f.clock.now}
	}
	return f.live[name]
}

func (f *fleet) seeNode(name string, node *corev1.Node) {
	if marks.Ready(f.nodes[name]) {
		f.vm(name).readyUntil = f.clock.now
	}
	if node == nil {
		delete(f.nodes, name)
		f.vm(name).done.Confirm = false
	} else {
		f.nodes[name] = node
	}
}

// prune ends a pass by dropping from memory what the committed records have outlived.
func (f *fleet) prune() {
	for name, vm := range f.live {
		vm.check = lifecycle.Unasked
		switch m := f.machines.get(name); {
		case m == nil && f.nodes[name] == nil && !vm.doing.busy() && !vm.asking.busy():
			delete(f.live, name)
		case m != nil && m.State != vm.failed.state:
			vm.failed = failedWork{}
		}
	}
	maps.DeleteFunc(f.requests, func(id string, _ *request) bool { return !f.instances.get(id).launching() })
}
