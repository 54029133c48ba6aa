package provider

import (
	"context"
	"sync"
	"time"
)

// monitor is a lock on whose state others can wait.
type monitor struct {
	mu      sync.Mutex
	changed chan struct{}
}

func newMonitor() *monitor { return &monitor{changed: make(chan struct{})} }

// Changed returns a channel that is closed at the next change to what Status reports.
func (m *monitor) Changed() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.changed
}

// announce tells the loop, and all who wait, that something has changed. It needs the lock.
func (m *monitor) announce() {
	close(m.changed)
	m.changed = make(chan struct{})
}

// read runs under the lock.
func (m *monitor) read(look func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	look()
}

// note changes what is known only in memory.
func (m *monitor) note(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	m.announce()
}

// await returns once done, which runs under the lock, reports true.
func (m *monitor) await(ctx context.Context, done func() bool) error {
	for {
		m.mu.Lock()
		finished, changed := done(), m.changed
		m.mu.Unlock()
		if finished {
			return nil
		}
		select {
		case <-changed:
		case <-time.After(tick): // It may be waiting for a deadline.
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// pause reports whether the time has passed before the context's end.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
