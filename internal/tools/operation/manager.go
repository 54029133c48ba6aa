package operation

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/golang/glog"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/workqueue"

	"multipass-autoscaler/internal/tools/guestshell"
)

const (
	firstRetry = time.Second
	lastRetry  = time.Minute
)

// Manager keeps the Operations on the nodes, reports on them and runs them.
type Manager struct {
	guests  guestshell.Guests
	catalog catalog
	// queue holds the names of the nodes that may need a sync.
	queue workqueue.TypedRateLimitingInterface[string]

	mu sync.Mutex
	// known is nil until the cluster has answered, so that silence never removes anything.
	known  set
	copies map[string]*nodeCopy
}

// nodeCopy is what we know of the Operations on one node.
type nodeCopy struct {
	// held is nil if anything may be there.
	held set
	// failure is the error of the last sync. While there is one, the queue times the next attempt.
	failure error
}

func (c *nodeCopy) matches(wanted set) bool {
	return c.held != nil && maps.EqualFunc(c.held, wanted, func(a, b Operation) bool { return a.Version == b.Version })
}

// NewManager changes nothing on the nodes before Sync is called.
func NewManager(guests guestshell.Guests, cluster dynamic.Interface) *Manager {
	m := &Manager{
		guests:  guests,
		catalog: catalog{cluster},
		queue:   workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, lastRetry)),
		copies:  map[string]*nodeCopy{},
	}
	for _, node := range guests.Nodes() {
		m.copies[node.Name] = &nodeCopy{} // An earlier process may have left Operations on it.
	}
	return m
}

// Sync keeps every running node in step with the cluster's Operations until ctx ends.
func (m *Manager) Sync(ctx context.Context) {
	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() { m.catalog.follow(ctx, func(all set) { m.update(func() { m.known = all }) }) })
	work.Go(func() { m.followNodes(ctx) })
	context.AfterFunc(ctx, m.queue.ShutDown)
	for {
		node, shutDown := m.queue.Get()
		if shutDown {
			return
		}
		// A sync waits for whatever runs on its node, which must not hold up the others.
		work.Go(func() { m.syncNode(ctx, node) })
	}
}

func (m *Manager) followNodes(ctx context.Context) {
	for ctx.Err() == nil {
		changed := m.guests.Changed()
		m.update(func() {})
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
}

// update changes the state under the lock. It then forgets the nodes that are gone, and queues those that need a sync.
func (m *Manager) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	wanted := m.known.supported()
	present := map[string]*nodeCopy{}
	for _, node := range m.guests.Nodes() {
		c := m.copyOn(node.Name)
		present[node.Name] = c
		if !node.Running() && len(c.held) > 0 {
			c.held = nil // A power cut may lose what was written last.
		}
		if node.Running() && m.known != nil && c.failure == nil && !c.matches(wanted) {
			m.queue.Add(node.Name)
		}
	}
	m.copies = present
}

// copyOn takes a node that we have not met for new, and so for empty. It needs the lock.
func (m *Manager) copyOn(node string) *nodeCopy {
	if m.copies[node] == nil {
		m.copies[node] = &nodeCopy{held: set{}}
	}
	return m.copies[node]
}

func (m *Manager) syncNode(ctx context.Context, node string) {
	defer m.queue.Done(node)
	var err error
	if m.guests.Node(node).Running() {
		err = m.guests.Open(ctx, node, func(ctx context.Context, shell guestshell.Shell) error { return m.send(ctx, node, shell) })
	}
	m.update(func() { m.copyOn(node).failure = err })
	if err == nil || ctx.Err() != nil {
		m.queue.Forget(node)
		return
	}
	glog.Warningf("Syncing Operations to %s failed, and is tried again: %v", node, err)
	m.queue.AddRateLimited(node)
}

// send takes the newest set, so that the changes made while it waited for the VM cost one script.
func (m *Manager) send(ctx context.Context, node string, shell guestshell.Shell) error {
	m.mu.Lock()
	wanted := m.known.supported()
	inSync := m.copyOn(node).matches(wanted)
	m.mu.Unlock()
	if inSync {
		return nil
	}
	if err := mirror(ctx, shell, wanted); err != nil {
		m.update(func() { m.copyOn(node).held = nil })
		return err
	}
	m.update(func() { m.copyOn(node).held = wanted })
	glog.V(1).Infof("Synced %d Operations to %s", len(wanted), node)
	return nil
}
