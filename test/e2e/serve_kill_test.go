//go:build e2e

package e2e

import (
	"cmp"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"multipass-autoscaler/test/must"
)

// surviveKills kills the provider $E2E_KILLS times, each at a random moment after a request.
func (c *servedCluster) surviveKills(t *testing.T) {
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("E2E_KILLS"), "4"))
	must.Succeed(t, err)
	c.serve(t, plainGroup("small", "standby: {stopped: 1}"))
	firstRun := len(c.runs) - 1

	size := 0
	for range kills {
		size = (size + 1 + rand.IntN(3)) % 4
		// Mostly short, because most steps begin within the first second.
		delay := time.Duration(rand.Float64() * rand.Float64() * float64(10*time.Second))
		t.Logf("scaling to %d, and killing after %v", size, delay)
		c.cli.Run(t, "scale", "small", strconv.Itoa(size))
		time.Sleep(delay)
		c.runs[len(c.runs)-1].Kill()

		c.startProvider()
		if got := c.cli.Status(t).GetGroups()[0].GetTarget(); int(got) != size {
			t.Fatalf("the target is %d after the restart, want %d", got, size)
		}
	}
	c.agree(t)
	if got := len(c.cli.Status(t).GetInstances()); got != size {
		t.Errorf("there are %d nodes, want %d", got, size)
	}
	c.cli.Run(t, "scale", "small", "0")
	c.agree(t)

	for _, run := range c.runs[firstRun:] {
		for line := range strings.Lines(run.Log()) {
			if strings.HasPrefix(line, "W") {
				t.Logf("the provider warned: %s", line)
			}
		}
	}
}
