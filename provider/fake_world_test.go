package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/lifecycle"
)

const (
	fakeToken       = "abcdef.0123456789secret"
	nodeGracePeriod = 50 * time.Second
)

var errKilled = errors.New("the process has been killed")

// trouble is what goes wrong with one call.
type trouble string

const (
	refuse     trouble = "refuse"      // an error, and no effect
	crash      trouble = "crash"       // the effect, and then an error
	hang       trouble = "hang"        // no answer, and no effect
	late       trouble = "late"        // an error, and the effect much later
	lie        trouble = "lie"         // success, and no effect
	squat      trouble = "squat"       // somebody else's VM has the name
	neverReady trouble = "never ready" // the join works, and the Node stays NotReady
)

// world is all that outlives a provider's process: the host, the cluster and the disk.
type world struct {
	mu         sync.Mutex
	background sync.WaitGroup
	ended      context.Context
	jitter     *rand.Rand
	// moves counts the times that the control plane has got a new address.
	moves atomic.Int32

	vms      map[string]*fakeVM
	nodes    map[string]*corev1.Node
	tokens   map[string]bool
	fetching map[string]bool
	disk     map[string][]byte

	driver                                        string
	uid                                           string
	canClone                                      bool
	daemonDown, daemonHung, apiDown, watchStalled bool
	diskFull, listsNothing, storeClosed           bool
	networkDown, storeDeleted                     bool
	away                                          map[string]bool // machines that are cut off
	troubles                                      map[string][]trouble
	budgeted                                      map[string]bool // Nodes whose drain a budget blocks
	workloads                                     map[string]Workload
	calls                                         []string
	commits                                       int
	peakMemory                                    config.Size
	booting, peakBooting                          int

	library library
	// hungUp holds the guests whose connection is lost. The provider reads it under its own lock.
	hungUp sync.Map

	promises
}

type fakeVM struct {
	ours, installed, sealed bool
	host                    string
	power                   lifecycle.Power
	shape                   config.Shape
	registration            *blueprint.Registration
	registered              bool // since the kubelet last started
	confirmed               bool
	frozen, neverReady      bool
	leads, clockLags        bool
	endpoint                string
	locksOut                bool
	boots                   int
	mounts                  []string
	images                  map[string]string
}

func (w *world) locked(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// after runs a change later, as the daemon does whether or not its client is still there.
func (w *world) after(delay time.Duration, change func()) {
	w.background.Go(func() {
		for ; sleep(w.ended, delay) == nil; delay = time.Second {
			w.mu.Lock()
			hung := w.daemonHung
			if !hung {
				change()
			}
			w.mu.Unlock()
			if !hung {
				return
			}
		}
	})
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// runKubelets plays the kubelets and the node controller, once.
func (w *world) runKubelets(heard map[string]time.Time) {
	var memory config.Size
	for name, vm := range w.vms {
		if vm.power == lifecycle.PowerRunning && vm.ours {
			memory += vm.shape.Memory
		}
		if w.apiDown || vm.power != lifecycle.PowerRunning || vm.frozen || w.away[vm.host] || vm.registration == nil {
			continue
		}
		heard[name] = time.Now()
		if node := w.nodes[name]; node != nil {
			w.setReady(name, map[bool]corev1.ConditionStatus{false: corev1.ConditionTrue, true: corev1.ConditionFalse}[vm.neverReady])
		} else if !vm.registered {
			w.nodes[name] = newFakeNode(name, *vm.registration, archOf(vm.host))
		}
		vm.registered = true
	}
	w.peakMemory = max(w.peakMemory, memory)
	for name := range w.nodes {
		if !w.apiDown && time.Since(heard[name]) > nodeGracePeriod {
			w.setReady(name, corev1.ConditionUnknown)
		}
	}
}

func (w *world) setReady(name string, status corev1.ConditionStatus) {
	if w.nodes[name].Status.Conditions[0].Status == status {
		return
	}
	w.editNode(name, func(node *corev1.Node) {
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status, LastTransitionTime: metav1.Now()}}
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnreachable })
	})
}

// editNode replaces the Node, so that a watch can tell by the pointer that it has changed.
func (w *world) editNode(name string, edit func(*corev1.Node)) {
	if w.nodes[name] != nil {
		w.nodes[name] = w.nodes[name].DeepCopy()
		edit(w.nodes[name])
	}
}

func newFakeNode(name string, r blueprint.Registration, arch string) *corev1.Node {
	labels := with(r.Labels, corev1.LabelArchStable, arch)
	return &corev1.Node{
		Name: name, Labels: labels, CreationTimestamp: metav1.Now(),
		Spec: corev1.NodeSpec{ProviderID: r.ProviderID, Taints: r.Taints},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Message: "no network plugin"}},
			Capacity: corev1.ResourceList{
				corev1.ResourceCPU:              *resource.NewQuantity(int64(r.Group.CPUs), resource.DecimalSI),
				corev1.ResourceMemory:           *resource.NewQuantity(int64(r.Group.Memory)*3/4, resource.BinarySI),
				corev1.ResourceEphemeralStorage: *resource.NewQuantity(int64(r.Group.Disk), resource.BinarySI),
				corev1.ResourcePods:             resource.MustParse("110"),
				"hugepages-2Mi":                 resource.Quantity{},
			},
			Allocatable: corev1.ResourceList{
				corev1.ResourceCPU:              *resource.NewQuantity(int64(r.Group.CPUs), resource.DecimalSI),
				corev1.ResourceMemory:           *resource.NewQuantity(int64(r.Group.Memory/2), resource.BinarySI),
				corev1.ResourceEphemeralStorage: *resource.NewQuantity(int64(r.Group.Disk), resource.BinarySI),
				corev1.ResourcePods:             resource.MustParse("110"),
			},
		},
	}
}

func (w *world) ourVMs() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.vms)), func(name string) bool { return !w.vms[name].ours })
}

// process is one run of the provider, and its only way to the world.
type process struct {
	*world
	cancel context.CancelFunc
	dead   bool
	// lifeLeft counts down to a kill, at the start and the end of each write and each call.
	lifeLeft int
	using    map[string]bool
	// expected holds the machine of each guest. The provider writes it under its own lock.
	expected sync.Map
}

// alive is one more moment at which the process can be killed.
func (p *process) alive() bool {
	if p.lifeLeft--; p.lifeLeft == 0 {
		p.dead = true
		p.cancel()
	}
	return !p.dead
}

func (p *process) Write(changes map[string][]byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.alive() {
		return errKilled
	}
	if p.diskFull {
		return errors.New("no space left on device")
	}
	p.checkWrite(changes)
	p.commits++
	maps.Copy(p.disk, changes)
	maps.DeleteFunc(p.disk, func(_ string, value []byte) bool { return value == nil })
	if !p.alive() {
		return errKilled
	}
	return nil
}

func (p *process) Check() (err error) {
	p.locked(func() {
		if p.storeDeleted {
			err = errors.New("the store has been deleted")
		}
	})
	return err
}

func (*process) Close() error { return nil }

func (w *world) nextTrouble(operation string) trouble {
	if len(w.troubles[operation]) == 0 {
		return ""
	}
	next := w.troubles[operation][0]
	w.troubles[operation] = w.troubles[operation][1:]
	return next
}

func (w *world) violate(format string, args ...any) {
	w.violations = append(w.violations, fmt.Sprintf(format, args...))
}
