package provider

import "time"

const (
	// tick is how often the loop looks at deadlines.
	tick = time.Second
	// longestStride is the most that a gap between two readings counts for.
	longestStride = 5 * tick
	shortestPause = 2 * longestStride
	shortestNap   = time.Minute

	firstBackoff   = 10 * time.Second
	longestBackoff = 5 * time.Minute
)

// awakeClock measures the time for which the provider has been able to work. All deadlines are read
// from it, so that a host that slept does not find them all passed.
type awakeClock struct {
	now  time.Duration
	read time.Time
	// naps counts the times that the host has slept.
	naps int
	// pauses also counts a short sleep, and the time before the provider started. Guests' clocks lag after each.
	pauses int
}

func (c *awakeClock) advance() {
	c.now += min(time.Since(c.read), longestStride)
	// Only the wall clock runs during sleep on every system.
	gap := time.Since(c.read.Round(0))
	if gap > shortestPause {
		c.pauses++
	}
	if gap > shortestNap {
		c.naps++
	}
	c.read = time.Now()
}

// backoff spaces out attempts that keep failing.
type backoff struct {
	failures  int
	failedAt  time.Duration
	notBefore time.Duration
	lastError string
}

func (b *backoff) fail(now, first, longest time.Duration, message string) {
	const mostDoublings = 16
	b.notBefore = now + min(first<<min(b.failures, mostDoublings), longest)
	b.failures++
	b.failedAt, b.lastError = now, message
}

// backoffKey names something that we start by ourselves: the nodes or standby VMs of a group, the
// template of a recipe, or the control plane.
type backoffKey struct {
	role Role
	name string
}

func (m *machine) backoffKey() backoffKey {
	if m.Role == RoleTemplate {
		return backoffKey{RoleTemplate, m.Recipe}
	}
	return backoffKey{m.Role, m.Group}
}

func (p *Provider) backOff(key backoffKey, message string) {
	// Launches that fail together are one failure.
	if p.backingOff(key) {
		p.backoffs[key].failedAt, p.backoffs[key].lastError = p.clock.now, message
		return
	}
	if p.backoffs[key] == nil {
		p.backoffs[key] = &backoff{}
	}
	p.backoffs[key].fail(p.clock.now, firstBackoff, longestBackoff, message)
}

// forgive ends a backoff at a success, unless that was begun before the last failure.
func (p *Provider) forgive(key backoffKey, begun time.Duration) {
	if b := p.backoffs[key]; b != nil && begun > b.failedAt {
		delete(p.backoffs, key)
	}
}

func (p *Provider) backingOff(key backoffKey) bool {
	return p.backoffs[key] != nil && p.clock.now < p.backoffs[key].notBefore
}

func (p *Provider) lastError(key backoffKey) string {
	if b := p.backoffs[key]; b != nil {
		return b.lastError
	}
	return ""
}
