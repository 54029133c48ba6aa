//go:build e2e

// Package bench measures on the rig how long a new node takes, by each of the provider's paths and
// by two baselines. docs/performance.md gives the method.
package bench

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

var (
	repetitions = flag.Int("repetitions", 5, "how often each case runs")
	only        = flag.String("cases", "", "run the cases whose names match this `regexp`, such as 'running/.*/1' or 'idle'")
	figuresPath = flag.String("figures", "", "write the results to this JSON `file`")
)

var host *testbed.Host

func TestMain(m *testing.M) {
	testbed.Main(func(h *testbed.Host) int {
		host = h
		return m.Run()
	})
}

// The paths to a new node: from two kinds of image, from a template, and from two kinds of standby VM.
const (
	stock    = "stock"
	prepared = "prepared"
	clone    = "clone"
	stopped  = "stopped"
	running  = "running"
)

// Who drives a path.
const (
	serial   = "serial"
	floor    = "floor"
	provided = "provider"
)

type benchCase struct {
	Path   string `json:"path"`
	Driver string `json:"driver"`
	Nodes  int    `json:"nodes"`
}

func (c benchCase) String() string { return fmt.Sprintf("%s/%s/%d", c.Path, c.Driver, c.Nodes) }

func cases(selected *regexp.Regexp) []benchCase {
	all := []benchCase{{stock, serial, 1}}
	for _, nodes := range []int{1, 3} {
		all = append(all, benchCase{prepared, serial, nodes})
		for _, path := range []string{clone, stopped, running} {
			all = append(all, benchCase{path, floor, nodes}, benchCase{path, provided, nodes})
		}
	}
	return slices.DeleteFunc(all, func(c benchCase) bool { return !selected.MatchString(c.String()) })
}

// BenchmarkNewNodes takes its cases in turn, so that a change in the host's load touches them all.
func BenchmarkNewNodes(b *testing.B) {
	selected, err := regexp.Compile(*only)
	must.Succeed(b, err)
	host.Use(b)
	cluster := host.ExistingCluster(b)
	baselines, serve := newBaselines(b, cluster), newProvider(b, cluster)
	drivers := map[string]driver{serial: baselines, floor: baselines, provided: serve}

	samples := map[benchCase][]sample{}
	for repetition := range *repetitions {
		for _, c := range cases(selected) {
			s := measure(b, cluster, drivers[c.Driver], c)
			samples[c] = append(samples[c], s)
			fmt.Fprintf(os.Stderr, "%d/%d %-20s Ready %.2f s, pod %.2f s\n", repetition+1, *repetitions, c, s.ready.Seconds(), s.pod.Seconds())
		}
	}
	report := summarize(cases(selected), samples)
	if selected.MatchString("idle") {
		report.Idle = serve.idle(b)
	}
	report.print(os.Stdout)
	testbed.SaveFigures(b, *figuresPath, report)
}
