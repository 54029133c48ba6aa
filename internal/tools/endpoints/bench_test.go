package endpoints

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

var figuresFile = flag.String("figures", "", "write the benchmark's figures to this file, as JSON")

const (
	coldStarts = 5
	arrivals   = 51
)

// figure sums up the samples of one measure.
type figure struct {
	Measure string  `json:"measure"`
	Nodes   int     `json:"nodes"`
	Median  float64 `json:"median"`
	Min     float64 `json:"min"`
	Max     float64 `json:"max"`
	Samples int     `json:"samples"`
}

type samples map[string][]float64

func (s samples) add(measure string, value float64) { s[measure] = append(s[measure], value) }

const (
	arrivalTime  = "Node to its endpoint (ms)"
	restWrites   = "Writes at rest"
	coldRequests = "Cold start: requests"
	coldCPU      = "Cold start: CPU (ms)"
	coldMemory   = "Cold start: allocated (MiB)"
	coldTime     = "Cold start: wall time (ms)"
)

// BenchmarkEndpoints measures the loop at 100 and at 1,000 nodes. Run it with `make bench-endpoints`.
func BenchmarkEndpoints(b *testing.B) {
	c := newCluster(b)
	sizes := []int{100, 1000}
	bySize := map[int]samples{}
	nodes := 0
	for _, size := range sizes {
		for ; nodes < size; nodes++ {
			c.addNode(fmt.Sprint("node-", nodes), nil, fmt.Sprintf("10.0.%d.%d", nodes/250, 1+nodes%250))
		}
		bySize[size] = samples{}
		c.measureColdStarts(bySize[size], size)
		c.measureRest(bySize[size], size)
		c.measureArrivals(bySize[size])
	}

	var figures []figure
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "MEASURE\tNODES\tMEDIAN\tMIN\tMAX\tSAMPLES")
	for _, measure := range []string{arrivalTime, restWrites, coldRequests, coldCPU, coldMemory, coldTime} {
		for _, size := range sizes {
			values := slices.Sorted(slices.Values(bySize[size][measure]))
			f := figure{measure, size, values[len(values)/2], values[0], values[len(values)-1], len(values)}
			fmt.Fprintf(table, "%s\t%d\t%.1f\t%.1f\t%.1f\t%d\n", f.Measure, f.Nodes, f.Median, f.Min, f.Max, f.Samples)
			figures = append(figures, f)
		}
	}
	table.Flush()
	testbed.SaveFigures(b, *figuresFile, figures)
}

// measureColdStarts has every node lack its endpoint. The API server is another process, so its work does not count.
func (c *cluster) measureColdStarts(s samples, nodes int) {
	for range coldStarts {
		c.deleteAllEndpoints()
		c.requests.Store(0)
		cpuBefore, memoryBefore := c.usage()
		start := time.Now()
		c.runOnce(noResync)
		s.add(coldTime, time.Since(start).Seconds()*1000)
		cpu, memory := c.usage()
		s.add(coldCPU, cpu-cpuBefore)
		s.add(coldMemory, memory-memoryBefore)
		s.add(coldRequests, float64(c.requests.Load()))
		must.Succeed(c, differ(nodes, len(c.names())))
	}
}

func (c *cluster) usage() (cpuMilliseconds, allocatedMiB float64) {
	self, err := process.NewProcess(int32(os.Getpid()))
	must.Succeed(c, err)
	times, err := self.Times()
	must.Succeed(c, err)
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return (times.User + times.System) * 1000, float64(memory.TotalAlloc) / (1 << 20)
}

// during runs a controller for as long as measure takes, which starts once the cluster is listed.
func (c *cluster) during(yaml string, measure func(*Controller)) {
	controller := c.controller(yaml)
	ctx, stop := context.WithCancel(c.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { controller.Run(ctx) })
	sandboxtest.Eventually(c, controller.status.ready)
	measure(controller)
}

// measureRest counts the writes during a status update of every node and two full resyncs.
func (c *cluster) measureRest(s samples, nodes int) {
	c.writes.Store(0)
	c.during("{resync: 1s}", func(controller *Controller) {
		for i := range nodes {
			c.patchNode(fmt.Sprint("node-", i), fmt.Sprintf(`{"status":{"nodeInfo":{"bootID":"%d"}}}`, nodes))
		}
		c.awaitMore(controller, &controller.status.rounds, 2)
	})
	s.add(restWrites, float64(c.writes.Load()))
}

// measureArrivals times from before the request that creates a Node until a watch shows its endpoint.
func (c *cluster) measureArrivals(s samples) {
	c.during(noResync, func(*Controller) {
		ctx, cancel := context.WithTimeout(c.Context(), 10*time.Minute)
		defer cancel()
		list, err := c.endpoints.List(ctx, metav1.ListOptions{})
		must.Succeed(c, err)
		events, err := c.endpoints.Watch(ctx, metav1.ListOptions{ResourceVersion: list.GetResourceVersion()})
		must.Succeed(c, err)
		defer events.Stop()
		await := func(kind watch.EventType, name string) {
			for event := range events.ResultChan() {
				if event.Type == kind && event.Object.(*unstructured.Unstructured).GetName() == name {
					return
				}
			}
			c.Fatalf("the watch ended before %s was %s", name, kind)
		}
		for i := range arrivals {
			node, start := fmt.Sprint("new-", i), time.Now()
			c.addNode(node, nil, "10.1.0.1")
			await(watch.Added, node+"-all")
			s.add(arrivalTime, time.Since(start).Seconds()*1000)
			c.deleteNode(node)
			await(watch.Deleted, node+"-all")
		}
	})
}
