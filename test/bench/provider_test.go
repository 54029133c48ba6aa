//go:build e2e

package bench

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/proto/externalgrpc"
	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

const (
	idleNodes  = 10
	idleWindow = 40 * time.Second
	// scanInterval is how often the autoscaler of up asks its questions.
	scanInterval = 2 * time.Second
)

// served is the real program's serve command, with a group for each of its paths.
type served struct {
	cli     *testbed.CLI
	process *testbed.Process
	client  externalgrpc.CloudProviderClient
}

func newProvider(b *testing.B, cluster *testbed.Cluster) *served {
	group := func(path, standby string) string {
		return fmt.Sprintf("- {name: %s, max: %d, labels: {%s: 'yes'}, standby: {%s}, cloudInit: {write_files: [%s]}}\n",
			path, idleNodes, poolLabel, standby, testbed.PodNetwork)
	}
	s := &served{cli: host.NewCLI(b, "kubeconfig: "+cluster.Kubeconfig+"\nbudget: {memory: 64Gi, disk: 1Ti}\nnodeGroups:\n"+
		group(clone, "")+group(stopped, "stopped: 3")+group(running, "running: 3")+testbed.Preload+host.Settings(rig.Containerd2))}
	s.process = s.cli.Serve(b)

	conn, err := server.DialAutoscaler(s.cli.StateDir)
	must.Succeed(b, err)
	b.Cleanup(func() { conn.Close() })
	s.client = externalgrpc.NewCloudProviderClient(conn)
	s.scan(b)
	s.settle(b)
	return s
}

// settle keeps the refill of a standby pool out of the next measurement.
func (s *served) settle(b *testing.B) {
	for _, machine := range s.cli.Settle(b).GetMachines() {
		if machine.GetPower() == string(lifecycle.PowerRunning) {
			awaitBoot(b, machine.GetName())
		}
	}
}

func (s *served) arrange(b *testing.B, c benchCase) (func(context.Context) error, func()) {
	request := func(ctx context.Context) error {
		_, err := s.client.NodeGroupIncreaseSize(ctx, &externalgrpc.NodeGroupIncreaseSizeRequest{Id: c.Path, Delta: int32(c.Nodes)})
		return err
	}
	return request, func() {
		s.cli.Run(b, "scale", c.Path, "0")
		s.settle(b)
	}
}

// scan makes the calls of one of the autoscaler's loops.
func (s *served) scan(b *testing.B) {
	_, err := s.client.Refresh(b.Context(), &externalgrpc.RefreshRequest{})
	must.Succeed(b, err)
	groups, err := s.client.NodeGroups(b.Context(), &externalgrpc.NodeGroupsRequest{})
	must.Succeed(b, err)
	for _, group := range groups.GetNodeGroups() {
		_, err = s.client.NodeGroupTargetSize(b.Context(), &externalgrpc.NodeGroupTargetSizeRequest{Id: group.GetId()})
		must.Succeed(b, err)
		instances, err := s.client.NodeGroupNodes(b.Context(), &externalgrpc.NodeGroupNodesRequest{Id: group.GetId()})
		must.Succeed(b, err)
		for _, instance := range instances.GetInstances() {
			node := &externalgrpc.ExternalGrpcNode{ProviderID: instance.GetId()}
			_, err = s.client.NodeGroupForNode(b.Context(), &externalgrpc.NodeGroupForNodeRequest{Node: node})
			must.Succeed(b, err)
		}
	}
}

// idleCost is what serve uses while nothing changes.
type idleCost struct {
	Nodes   int     `json:"nodes"`
	Seconds float64 `json:"seconds"`
	RSSMiB  float64 `json:"rssMiB"`
	// MappedMiB is the part of that which is pages of the program's file.
	MappedMiB float64 `json:"mappedMiB"`
	// CPUPercent is of one core, and leaves out the multipass program.
	CPUPercent float64 `json:"cpuPercent"`
	Commands   int     `json:"commands"`
}

// idle measures the process that made the nodes.
func (s *served) idle(b *testing.B) *idleCost {
	s.cli.Run(b, "scale", clone, strconv.Itoa(idleNodes), "--wait")
	s.cli.Settle(b)
	serve, err := process.NewProcess(int32(s.process.PID()))
	must.Succeed(b, err)
	cpuSeconds := func() float64 {
		times, err := serve.Times()
		must.Succeed(b, err)
		return times.User + times.System
	}

	start, cpu, commands := time.Now(), cpuSeconds(), len(host.Commands())
	for tick := time.Tick(scanInterval); time.Since(start) < idleWindow; <-tick {
		s.scan(b)
	}
	memory, err := serve.MemoryInfoEx()
	must.Succeed(b, err)
	seconds := time.Since(start).Seconds()
	return &idleCost{
		Nodes: idleNodes, Seconds: seconds, RSSMiB: float64(memory.RSS) / (1 << 20), MappedMiB: float64(memory.Shared) / (1 << 20),
		CPUPercent: 100 * (cpuSeconds() - cpu) / seconds, Commands: len(host.Commands()) - commands,
	}
}
