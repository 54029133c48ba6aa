// Package provider turns requests for nodes into VMs that join a cluster, and back.
//
// Requests only record intent. One loop (reconcile.go) compares the records with what Multipass and
// the cluster were last seen to hold, decides, commits, and hands the slow work to steps that run
// beside it (steps.go). Read requests are answered from a snapshot (view.go) and take no lock.
package provider

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/store"
)

const storeFile = "store.db"

// The errors of requests, and of Open.
var (
	ErrUnknownGroup = errors.New("unknown node group")
	ErrUnknownNode  = errors.New("unknown node")
	ErrInvalid      = errors.New("invalid request")
	ErrNoRoom       = errors.New("the host has no room for the cluster")
	ErrLocked       = store.ErrLocked
)

// Options is what a Provider works with.
type Options struct {
	Config   *config.Config
	StateDir string
	Machines Machines
	// Observe, if set, is told of each event. It must not block or call the provider.
	Observe func(Event)
	// Neighbours, if set, is told what our VMs take, and returns what other clusters take of the same budget.
	Neighbours func(used config.Budget) config.Budget
}

// Provider looks after the VMs of one cluster.
type Provider struct {
	config     *config.Config
	stateDir   string
	machines   Machines
	observe    func(Event)
	neighbours func(config.Budget) config.Budget
	groups     map[string]*groupPlan
	// copying keeps image archives in the order in which they were asked for.
	copying sync.Mutex

	view   atomic.Pointer[view]
	wake   signal
	relist signal
	steps  sync.WaitGroup

	// mu guards all that follows. It is held across a store commit, and never across a call to
	// Multipass or the API server.
	mu sync.Mutex
	ledger
	cluster  Cluster
	nodes    map[string]*corev1.Node
	host     host
	live     map[string]*liveVM
	requests map[string]*request
	lanes    map[lane]int
	backoffs map[backoffKey]*backoff
	clock    awakeClock
	faults   faults
	others   share
	surveyed survey
	// wantsControlPlane is set by the first call of ControlPlane.
	wantsControlPlane bool
	// refillAfter holds the pool back while a new node's first pods start.
	refillAfter time.Duration
	changed     chan struct{}
}

// HasStore reports whether a provider has ever been opened on the directory.
func HasStore(stateDir string) bool {
	_, err := os.Stat(filepath.Join(stateDir, storeFile))
	return err == nil
}

// Files returns patterns for all that a provider writes in its state directory.
func Files() []string {
	return []string{storeFile, storeFile + ".new-*", imagesDir + "/" + imagePattern}
}

// Open locks and reads the store. Nothing happens to any VM until Run.
func Open(options Options) (*Provider, error) {
	if err := os.MkdirAll(options.StateDir, 0o700); err != nil {
		return nil, fmt.Errorf("making the state directory: %w", err)
	}
	path := filepath.Join(options.StateDir, storeFile)
	file, records, err := store.Open(path)
	if err != nil {
		return nil, fmt.Errorf("opening the store %s: %w%s", path, err, storeAdvice(err))
	}
	p, err := newProvider(options, file, records)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the store %s: %w%s", path, err, storeAdvice(err)), file.Close())
	}
	if len(records) > 0 { // A new store cannot tell what a lost one needs.
		p.sweepArchives()
	}
	return p, nil
}

func storeAdvice(err error) string {
	switch {
	case errors.Is(err, store.ErrLocked):
		return "; stop that one, or give another --state-dir"
	case errors.Is(err, store.ErrNewer):
		return "; upgrade multipass-autoscaler"
	case errors.Is(err, store.ErrDamaged):
		return "; restore it, or move it away, start again and run 'multipass-autoscaler node adopt'"
	}
	return ""
}

func newProvider(options Options, file storage, records map[string][]byte) (*Provider, error) {
	p := &Provider{
		config:     options.Config,
		stateDir:   options.StateDir,
		machines:   options.Machines,
		observe:    options.Observe,
		neighbours: options.Neighbours,
		groups:     map[string]*groupPlan{},
		wake:       newSignal(),
		relist:     newSignal(),
		nodes:      map[string]*corev1.Node{},
		live:       map[string]*liveVM{},
		requests:   map[string]*request{},
		lanes:      map[lane]int{},
		backoffs:   map[backoffKey]*backoff{},
		clock:      awakeClock{read: time.Now(), pauses: 1},
		changed:    make(chan struct{}),
	}
	if err := p.load(file, records, options.Config.Cluster); err != nil {
		return nil, err
	}
	p.planGroups()
	return p, nil
}

func (p *Provider) timeouts() config.Timeouts { return p.config.Multipass.Timeouts }

// Close unlocks the store. Run must have returned.
func (p *Provider) Close() error {
	return p.storage.Close()
}

// Attach binds the store to a cluster, and follows its Nodes until ctx ends. Nodes are made only
// from then on.
func (p *Provider) Attach(ctx context.Context, cluster Cluster) error {
	if err := p.update(func() error { return p.bindTo(cluster.UID()) }); err != nil {
		return err
	}
	if err := cluster.Watch(ctx, p.nodeChanged); err != nil {
		return fmt.Errorf("watching the cluster's Nodes: %w", err)
	}
	return p.update(func() error {
		p.cluster = cluster
		p.defineTemplates()
		return nil
	})
}

func (p *Provider) bindTo(uid string) error {
	switch bound := p.header().ClusterUID; bound {
	case uid:
	case "":
		p.editHeader().ClusterUID = uid
	default:
		return fmt.Errorf("the state in %s belongs to another cluster (kube-system was %s, and is now %s); "+
			"point the kubeconfig back at that cluster, or remove its VMs with 'multipass-autoscaler down --force'",
			p.stateDir, bound, uid)
	}
	return nil
}

// Changed returns a channel that is closed at the next change to what Status reports.
func (p *Provider) Changed() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.changed
}

// announce tells the loop and all who wait that something has changed.
func (p *Provider) announce() {
	close(p.changed)
	p.changed = make(chan struct{})
	p.wake.send()
}

// await returns once done, which runs under the lock, reports true.
func (p *Provider) await(ctx context.Context, done func() bool) error {
	for {
		p.mu.Lock()
		finished, changed := done(), p.changed
		p.mu.Unlock()
		if finished {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// note changes what is known only in memory.
func (p *Provider) note(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.announce()
}

// signal wakes a loop. Signals that arrive while it is busy count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}
