// Package provider turns requests for nodes into VMs that join a cluster, and back.
//
// Requests only record intent. One loop (loop.go) places them with the package capacity, asks the package
// lifecycle what is next for each machine, commits, and hands the slow work to steps that run beside it
// (steps.go). The autoscaler's reads are answered from a snapshot (view.go).
package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/golang/glog"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/store"
)

const storeFile = "store.db"

// The errors of requests, and of Open.
var (
	ErrUnknownGroup = errors.New("unknown node group")
	ErrUnknownNode  = errors.New("unknown node")
	ErrInvalid      = errors.New("invalid request")
	ErrLocked       = store.ErrLocked
)

// Options is what a Provider works with.
type Options struct {
	Config   *config.Config
	StateDir string
	Drivers
	// Images, if set, returns from memory the images that every node is to have. It is not called before Run.
	Images func() []Image
	// Pulling, if set, says from memory whether a guest is pulling an image.
	Pulling func() bool
	// Observe, if set, is told of each event. It must not block or call the provider.
	Observe func(Event)
	// Logf, if set, takes the place of the program's log.
	Logf func(format string, args ...any)
	// Neighbours, if set, is told what our VMs take, and returns what other clusters take of the same budget.
	Neighbours func(used config.Budget) config.Budget
}

// Provider looks after the VMs of one cluster.
type Provider struct {
	options Options
	view    atomic.Pointer[view]

	// The monitor guards all that follows. It is held across a store commit, and never across a call to
	// Multipass, a guest or the API server.
	*monitor
	*fleet
	runner runner
}

// HasStore reports whether a provider has ever been opened on the directory.
func HasStore(stateDir string) bool {
	_, err := os.Stat(filepath.Join(stateDir, storeFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// Files returns patterns for all that a provider writes in its state directory.
func Files() []string { return []string{storeFile, storeFile + ".new-*", archiveFiles} }

// Open locks and reads the store, and migrates one of an earlier format. Nothing happens to any VM until Run.
func Open(options Options) (*Provider, error) {
	if err := os.MkdirAll(options.StateDir, 0o700); err != nil {
		return nil, fmt.Errorf("making the state directory: %w", err)
	}
	p, records, migrated, err := load(options)
	if err != nil {
		return nil, err
	}
	if migrated {
		if err := p.storage.Write(records); err != nil {
			return nil, errors.Join(fmt.Errorf("migrating the store in %s: %w", options.StateDir, err), p.Close())
		}
	}
	return p, nil
}

// Inventory lists the VMs in a store, and leaves its format as it is.
func Inventory(options Options) ([]MachineStatus, error) {
	p, _, _, err := load(options)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	return p.Status().Machines, nil
}

// load migrates only in memory.
func load(options Options) (p *Provider, records map[string][]byte, migrated bool, err error) {
	path := filepath.Join(options.StateDir, storeFile)
	file, records, err := store.Open(path)
	if err == nil && file.Outdated() {
		err = migrate(records, options)
	}
	if err == nil {
		p, err = newProvider(options, file, records)
	}
	if err == nil {
		return p, records, file.Outdated(), nil
	}
	if file != nil {
		file.Close()
	}
	return nil, nil, false, fmt.Errorf("opening the store %s: %w%s", path, err, storeAdvice(err))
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
	ledger, err := openLedger(file, records, options.Config.Cluster)
	if err != nil {
		return nil, err
	}
	p := &Provider{options: options, monitor: newMonitor(), fleet: newFleet(options, ledger), runner: runner{lanes: map[hostLane]int{}}}
	p.wake = func() { p.note(func() {}) }
	p.publish()
	return p, p.checkHostNames()
}

// Close unlocks the store. Run must have returned.
func (p *Provider) Close() error { return p.storage.Close() }

// Attach binds the store to a cluster, and follows its Nodes until ctx ends. Nodes are made only from then on.
func (p *Provider) Attach(ctx context.Context, cluster Cluster) error {
	if err := p.update(func() error { return p.bindTo(cluster.UID(), p.options.StateDir) }); err != nil {
		return err
	}
	changed := func(name string, node *corev1.Node) {
		if strings.HasPrefix(name, p.config.Cluster+"-") {
			p.note(func() { p.seeNode(name, node) })
		}
	}
	release, err := version.ParseGeneric(cluster.Version())
	if err != nil {
		return fmt.Errorf("the cluster's version: %w", err)
	}
	if err := cluster.WatchClaims(ctx, func(volume string, claim *Claim) { p.note(func() { p.claims.see(volume, claim) }) }); err != nil {
		return fmt.Errorf("watching the cluster's volumes: %w", err)
	}
	p.note(func() { p.version = release })
	if err := cluster.Watch(ctx, changed); err != nil {
		return fmt.Errorf("watching the cluster's Nodes: %w", err)
	}
	p.note(func() {
		p.cluster = cluster
		for _, r := range p.requests {
			r.since = p.clock.now // Nothing could be done for it so far.
		}
		p.defineNodeTemplates()
		p.publish()
	})
	return nil
}

// update runs change as one transaction: all that it does to the records is committed, or none.
func (p *Provider) update(change func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.advanceClock()
	if err := change(); err != nil {
		p.finish(false)
		return err
	}
	defer p.announce()
	return p.commit()
}

// commit writes the transaction under way, and only then lets anybody know of it.
func (p *Provider) commit() error {
	measured, changed, events := p.headers.dirty(), p.dirty(), p.events
	if err := p.write(); err != nil {
		return err
	}
	if measured {
		p.defineNodeTemplates()
	}
	if changed {
		p.publish()
		p.announce()
	}
	for _, event := range events {
		p.emit(event)
	}
	return nil
}

// Log writes a line to the provider's log.
func (o Options) Log(warning bool, format string, args ...any) {
	switch {
	case o.Logf != nil:
		o.Logf(format, args...)
	case warning:
		glog.WarningDepthf(1, format, args...)
	default:
		glog.InfoDepthf(1, format, args...)
	}
}

func (p *Provider) emit(event Event) {
	p.options.Log(event.Warning, "%s: %s", cmp.Or(event.Name, event.ID), event.Message)
	if p.options.Observe != nil {
		p.options.Observe(event)
	}
}
