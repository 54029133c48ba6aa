//go:build e2e

package bench

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"multipass-autoscaler/internal/server"
	"multipass-autoscaler/proto/externalgrpc"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

const (
	idleNodes  = 10
	idleWindow = 40 * time.Second
	// scanInterval is how often the autoscaler of up asks its questions.
	scanInterval = 2 * time.Second
)

// served is the real program's serve command.
type served struct {
	cluster *testbed.Cluster
	cli     *testbed.CLI
	process *testbed.Process
	client  externalgrpc.CloudProviderClient
}

func newProvider(b *testing.B, cluster *testbed.Cluster) *served {
	s := &served{cluster: cluster, cli: host.NewCLI(b, "")}
	s.restart(b, "")
	return s
}

// restart gives the one group a standby pool, and waits until that is full.
func (s *served) restart(b *testing.B, standby string) {
	if s.process != nil {
		testbed.Must(b, s.process.Interrupt())
	}
	s.cli.Configure(b, fmt.Sprintf(`kubeconfig: %s
budget: {memory: 64Gi}
nodeGroups:
- {name: pool, max: %d, labels: {%s: "yes"}, standby: {%s}, cloudInit: {write_files: [%s]}}
`, s.cluster.Kubeconfig, idleNodes, poolLabel, standby, testbed.PodNetwork)+testbed.Preload+rig.Settings(rig.Containerd2))
	s.process = s.cli.Serve(b)

	conn, err := server.DialAutoscaler(s.cli.StateDir)
	testbed.Must(b, err)
	b.Cleanup(func() { conn.Close() })
	s.client = externalgrpc.NewCloudProviderClient(conn)
	s.scan(b)
	s.cli.Settle(b)
}

func (s *served) arrange(b *testing.B, c benchCase) (func(context.Context) error, func()) {
	if c.Path != clone {
		s.restart(b, fmt.Sprintf("%s: %d", c.Path, c.Nodes))
		for _, machine := range s.cli.Status(b).GetMachines() {
			if machine.GetPower() == running {
				awaitBoot(b, machine.GetName())
			}
		}
	}
	request := func(ctx context.Context) error {
		_, err := s.client.NodeGroupIncreaseSize(ctx, &externalgrpc.NodeGroupIncreaseSizeRequest{Id: "pool", Delta: int32(c.Nodes)})
		return err
	}
	return request, func() {
		s.cli.Run(b, "scale", "pool", "0")
		s.restart(b, "")
	}
}

// scan makes the calls of one of the autoscaler's loops.
func (s *served) scan(b *testing.B) {
	_, err := s.client.Refresh(b.Context(), &externalgrpc.RefreshRequest{})
	testbed.Must(b, err)
	_, err = s.client.NodeGroups(b.Context(), &externalgrpc.NodeGroupsRequest{})
	testbed.Must(b, err)
	_, err = s.client.NodeGroupTargetSize(b.Context(), &externalgrpc.NodeGroupTargetSizeRequest{Id: "pool"})
	testbed.Must(b, err)
	instances, err := s.client.NodeGroupNodes(b.Context(), &externalgrpc.NodeGroupNodesRequest{Id: "pool"})
	testbed.Must(b, err)
	for _, instance := range instances.GetInstances() {
		_, err = s.client.NodeGroupForNode(b.Context(), &externalgrpc.NodeGroupForNodeRequest{Node: &externalgrpc.ExternalGrpcNode{ProviderID: instance.GetId()}})
		testbed.Must(b, err)
	}
}

// idleCost is what serve uses while nothing changes.
type idleCost struct {
	Nodes   int     `json:"nodes"`
	Seconds float64 `json:"seconds"`
	RSSMiB  float64 `json:"rssMiB"`
	// CPUPercent is of one core, and leaves out the multipass program.
	CPUPercent float64 `json:"cpuPercent"`
	Commands   int     `json:"commands"`
}

// idle measures the process that made the nodes.
func (s *served) idle(b *testing.B) *idleCost {
	s.cli.Run(b, "scale", "pool", strconv.Itoa(idleNodes), "--wait")
	s.cli.Settle(b)
	serve, err := process.NewProcess(int32(s.process.PID()))
	testbed.Must(b, err)
	cpuSeconds := func() float64 {
		times, err := serve.Times()
		testbed.Must(b, err)
		return times.User + times.System
	}

	start, cpu, commands := time.Now(), cpuSeconds(), len(host.Commands())
	for tick := time.Tick(scanInterval); time.Since(start) < idleWindow; <-tick {
		s.scan(b)
	}
	memory, err := serve.MemoryInfo()
	testbed.Must(b, err)
	seconds := time.Since(start).Seconds()
	return &idleCost{
		Nodes: idleNodes, Seconds: seconds, RSSMiB: float64(memory.RSS) / (1 << 20),
		CPUPercent: 100 * (cpuSeconds() - cpu) / seconds, Commands: len(host.Commands()) - commands,
	}
}
