//go:build unix

package sandbox

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

var (
	figuresFile = flag.String("figures", "", "write a benchmark's figures to this JSON `file`")
	repetitions = flag.Int("repetitions", 5, "measure each figure this many times")
	percent     = flag.Int("percent", 100, "run the benchmarks at this share of their full size")
)

// figures holds the samples of each measure. Its name starts with that of the case.
type figures map[string][]float64

func (f figures) add(name string, sample float64) { f[name] = append(f[name], sample) }

// report prints each figure, and for each named pair the ratio of their medians.
func (f figures) report(b *testing.B, pairs map[string][2]string) {
	spreads, ratios := map[string]testbed.Spread{}, map[string]float64{}
	fmt.Printf("\nMedian (least-most) of %d, on %d cores\n", *repetitions, runtime.NumCPU())
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		spreads[name] = testbed.SpreadOf(f[name])
		fmt.Fprintf(table, "%s\t%s\n", name, spreads[name])
	}
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		ratios[name] = spreads[pairs[name][0]].Median / spreads[pairs[name][1]].Median
		fmt.Fprintf(table, "%s\t%.2fx\n", name, ratios[name])
	}
	table.Flush()
	testbed.SaveFigures(b, *figuresFile, map[string]any{"cores": runtime.NumCPU(), "repetitions": *repetitions, "figures": spreads, "ratios": ratios})
}

// BenchmarkThereAndBack scales a new sandbox from 0 to n Ready nodes, and back until none is left.
func BenchmarkThereAndBack(b *testing.B) {
	few, many := *percent, 10**percent
	measured := figures{}
	name := func(nodes int, measure string) string { return fmt.Sprintf("%d nodes: %s", nodes, measure) }
	const (
		seconds, cpu = "seconds there and back", "CPU seconds of the provider and its simulated machines"
		own, all     = "peak MiB of the provider and its simulated machines", "peak MiB with the control plane"
	)
	for range *repetitions {
		for _, nodes := range []int{few, many} {
			box := start(b, newCLI(b, fmt.Sprintf("listen: 127.0.0.1:0\nnodeGroups: [{name: small, max: %d}]", nodes)))
			self := &process.Process{Pid: int32(box.process.PID())}
			peaks := watchMemory(self, box.children(b))
			there := box.timeScale(b, nodes)
			back := box.timeScale(b, 0)
			ownPeak, allPeak := peaks()
			times, err := self.Times()
			must.Succeed(b, errors.Join(err, box.process.Interrupt()))
			measured.add(name(nodes, cpu), times.User+times.System)
			measured.add(name(nodes, "seconds there"), there)
			measured.add(name(nodes, seconds), there+back)
			measured.add(name(nodes, own), ownPeak)
			measured.add(name(nodes, all), allPeak)
		}
	}
	pairs := map[string][2]string{}
	for _, measure := range []string{seconds, cpu, own, all} {
		pairs["ten times the nodes: "+measure] = [2]string{name(many, measure), name(few, measure)}
	}
	measured.report(b, pairs)
}

func (b *box) timeScale(t testing.TB, nodes int) float64 {
	started := time.Now()
	b.Run(t, "scale", "small", strconv.Itoa(nodes), "--wait")
	seconds := time.Since(started).Seconds()
	if found := len(b.nodes(t)); found != nodes {
		t.Fatalf("found %d Nodes, want %d", found, nodes)
	}
	return seconds
}

// watchMemory samples resident memory until peaks is called, which returns MiB.
func watchMemory(parent *process.Process, children []*process.Process) (peaks func() (own, all float64)) {
	resident := func(processes ...*process.Process) (mib float64) {
		for _, p := range processes {
			if memory, err := p.MemoryInfo(); err == nil {
				mib += float64(memory.RSS) / (1 << 20)
			}
		}
		return mib
	}
	var own, all float64
	var sampler sync.WaitGroup
	stop := make(chan struct{})
	sampler.Go(func() {
		for ticks := time.Tick(100 * time.Millisecond); ; {
			now := resident(parent)
			own, all = max(own, now), max(all, now+resident(children...))
			select {
			case <-stop:
				return
			case <-ticks:
			}
		}
	})
	return func() (float64, float64) {
		close(stop)
		sampler.Wait()
		return own, all
	}
}
