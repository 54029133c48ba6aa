package provider

import "time"

const (
	// tick is how often the loop looks at deadlines.
	tick = time.Second
	// longestStride is the most that a gap between two readings counts for.
	longestStride = 5 * tick
	shortestPause = 2 * longestStride
	shortestNap   = time.Minute
)

// awakeClock measures the time for which the provider has been able to work. All deadlines are read
// from it, so that a host that slept does not find them all passed.
type awakeClock struct {
	now  time.Duration
	read time.Time
	// naps counts the times that the host has slept.
	naps int
}

// advance reports whether the host has paused for long enough to leave the guests' clocks behind.
func (c *awakeClock) advance() (paused bool) {
	c.now += min(time.Since(c.read), longestStride)
	// Only the wall clock runs during sleep on every system.
	gap := time.Since(c.read.Round(0))
	if gap > shortestNap {
		c.naps++
	}
	c.read = time.Now()
	return gap > shortestPause
}
