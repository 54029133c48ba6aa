package operation

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/golang/glog"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/tools/guestshell"
)

const (
	firstRetry = time.Second
	lastRetry  = time.Minute
)

// Manager keeps the Operations on the nodes, reports on them and runs them.
type Manager struct {
	guests guestshell.Guests
	wake   chan struct{}

	mu      sync.Mutex
	catalog *catalog
	// known is nil until the cluster has answered, so that silence never removes anything.
	known  set
	copies map[string]*nodeCopy
}

// nodeCopy is what we know of the Operations on one node.
type nodeCopy struct {
	// held is nil where anything may be there.
	held    versions
	syncing bool
	// failure is that of the last sync, and retry the pause that follows it.
	failure error
	retry   time.Duration
}

// NewManager starts nothing.
func NewManager(guests guestshell.Guests) *Manager {
	m := &Manager{guests: guests, wake: make(chan struct{}, 1), copies: map[string]*nodeCopy{}}
	for _, n := range guests.Nodes() {
		m.copies[n.Name] = &nodeCopy{} // An earlier process may have left Operations on it.
	}
	return m
}

// Sync keeps every running node in step with the cluster's Operations until ctx ends.
func (m *Manager) Sync(ctx context.Context, cluster *rest.Config) error {
	client, err := dynamic.NewForConfig(cluster)
	if err != nil {
		return err
	}
	source := &catalog{client}
	m.update(func() { m.catalog = source })

	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() { source.follow(ctx, func(all set) { m.update(func() { m.known = all }) }) })
	for {
		changed := m.guests.Changed()
		for _, vm := range m.claimStale() {
			work.Go(func() { m.syncNode(ctx, vm) })
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-m.wake:
		}
	}
}

// update changes the state, and has Sync look at it again.
func (m *Manager) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// copyOn takes a node that we have not met for new, and so for empty. It needs the lock.
func (m *Manager) copyOn(vm string) *nodeCopy {
	if m.copies[vm] == nil {
		m.copies[vm] = &nodeCopy{held: versions{}}
	}
	return m.copies[vm]
}

// claimStale returns the running nodes that need a sync and have none under way.
func (m *Manager) claimStale() (stale []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	wanted := m.known.supported().versions()
	present := map[string]bool{}
	for _, n := range m.guests.Nodes() {
		present[n.Name] = true
		c := m.copyOn(n.Name)
		switch {
		case !n.Running() && len(c.held) > 0:
			c.held = nil // A power cut may lose what was written last.
		case !n.Running() || m.known == nil || c.syncing:
		case c.held == nil || c.failure != nil || !maps.Equal(c.held, wanted):
			c.syncing = true
			stale = append(stale, n.Name)
		}
	}
	maps.DeleteFunc(m.copies, func(vm string, _ *nodeCopy) bool { return !present[vm] })
	return stale
}

// syncNode makes one attempt, and keeps its claim through the pause after a failure.
func (m *Manager) syncNode(ctx context.Context, vm string) {
	err := m.guests.Open(ctx, vm, func(ctx context.Context, shell guestshell.Shell) error { return m.send(ctx, vm, shell) })
	var pause time.Duration
	m.update(func() {
		c := m.copyOn(vm)
		if err != nil {
			pause = min(max(2*c.retry, firstRetry), lastRetry)
		}
		c.failure, c.retry = err, pause
	})
	if err != nil && ctx.Err() == nil {
		glog.Warningf("Syncing Operations to %s failed; trying again in %v: %v", vm, pause, err)
	}
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	m.update(func() { m.copyOn(vm).syncing = false })
}

// send takes the newest set, so that the changes made while it waited for the VM cost one script.
func (m *Manager) send(ctx context.Context, vm string, shell guestshell.Shell) error {
	m.mu.Lock()
	wanted := m.known.supported()
	m.mu.Unlock()
	if err := mirror(ctx, shell, wanted); err != nil {
		m.update(func() { m.copyOn(vm).held = nil })
		return err
	}
	m.update(func() { m.copyOn(vm).held = wanted.versions() })
	glog.V(1).Infof("Synced %d Operations to %s", len(wanted), vm)
	return nil
}

func (m *Manager) source() (*catalog, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.catalog == nil {
		return nil, errors.New("the provider has not reached the cluster yet; try again in a moment")
	}
	return m.catalog, nil
}
