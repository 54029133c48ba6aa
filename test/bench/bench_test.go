//go:build e2e

// Package bench measures how long a new node takes to serve, by each of the provider's paths and by two
// baselines, on the rig or on real Multipass. docs/performance.md gives the method.
package bench

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"gopkg.in/yaml.v2"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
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

// The paths to a new node.
const (
	// launch boots an image that has all packages and container images.
	launch = "launch"
	clone  = "clone"
	// These have a standby VM for each node.
	stopped   = "stopped"
	suspended = "suspended"
	running   = "running"
	// byDefault has the standby VMs of the default config, and clones the rest.
	byDefault = "default"
)

// Who drives a path.
const (
	script   = "script"
	floor    = "floor"
	provided = "provider"
)

type benchCase struct {
	Path   string `json:"path"`
	Driver string `json:"driver"`
	Nodes  int    `json:"nodes"`
}

func (c benchCase) String() string { return fmt.Sprintf("%s/%s/%d", c.Path, c.Driver, c.Nodes) }

// pathOf is that of one of the nodes, for a baseline.
func (c benchCase) pathOf(node int) string {
	switch {
	case c.Path != byDefault:
		return c.Path
	case node == 0:
		return suspended
	default:
		return clone
	}
}

func cases(selected *regexp.Regexp) (all []benchCase) {
	batch := 3
	if rig.Real() {
		batch = 2 // Each emulated guest needs a core.
	}
	for _, nodes := range []int{1, batch} {
		all = append(all, benchCase{launch, script, nodes})
		for _, path := range []string{byDefault, clone, stopped, suspended, running} {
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
	host.AddDNS(b)
	clock := newStopwatch(b, cluster)
	cfg := nodeConfig(b, cluster)
	byHand, serve := &baselines{cluster: cluster, config: cfg}, &served{config: cfg, cli: host.NewCLI(b, ""), alone: len(cases(selected)) == 1}
	drivers := map[string]driver{script: byHand, floor: byHand, provided: serve}

	samples := map[benchCase][]sample{}
	for repetition := range *repetitions {
		for _, c := range cases(selected) {
			s := clock.measure(b, drivers[c.Driver], c)
			samples[c] = append(samples[c], s)
			fmt.Fprintf(os.Stderr, "%d/%d %-22s Ready %.2f s, serving %.2f s\n", repetition+1, *repetitions, c, s.ready.Seconds(), s.serving.Seconds())
		}
	}
	report := summarize(cases(selected), samples)
	if selected.MatchString("idle") && !rig.Real() {
		report.Idle = serve.idle(b)
	}
	report.print(os.Stdout)
	testbed.SaveFigures(b, *figuresPath, report)
}

// nodeConfig has one group, from which every driver makes its nodes.
func nodeConfig(b *testing.B, cluster *testbed.Cluster) *config.Config {
	cfg, err := config.Parse([]byte(testbed.Preload+host.Settings(rig.Containerd2)), b.TempDir())
	must.Succeed(b, err)
	cfg.Kubeconfig, cfg.Budget = cluster.Kubeconfig, config.Budget{Memory: 64 * config.GiB, Disk: config.TiB}
	cfg.Kubeadm = config.Kubeadm{JoinArgs: cfg.Kubeadm.JoinArgs}
	group := &cfg.NodeGroups[0]
	group.Max, group.Labels = idleNodes, map[string]string{poolLabel: "yes"}
	must.Succeed(b, yaml.Unmarshal([]byte("write_files: ["+testbed.PodNetwork+"]"), &group.CloudInit))
	return cfg
}
