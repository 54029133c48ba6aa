//go:build e2e

package bench

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"gopkg.in/yaml.v2"
	"k8s.io/apimachinery/pkg/util/wait"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/proto/externalgrpc"
	"multipass-autoscaler/test/must"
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
	config  *config.Config
	cli     *testbed.CLI
	process *testbed.Process
	client  externalgrpc.CloudProviderClient
	// alone is true if there is only one case, whose provider and standby VMs can so stay from one run to the next.
	alone bool
}

func (s *served) group() string { return s.config.NodeGroups[0].Name }

// serve replaces the provider by one with these standby VMs, so that those of other cases take nothing of the host.
func (s *served) serve(b *testing.B, standby config.Standby) {
	if s.process != nil {
		s.process.Kill()
	}
	s.config.NodeGroups[0].Standby = standby
	text, err := yaml.Marshal(s.config)
	must.Succeed(b, err)
	s.cli.Configure(b, string(text))
	s.process = s.cli.Serve(b)

	conn, err := server.DialAutoscaler(s.cli.StateDir)
	must.Succeed(b, err)
	b.Cleanup(func() { conn.Close() })
	s.client = externalgrpc.NewCloudProviderClient(conn)
	s.scan(b)
}

// settle waits for the template too, which an emulated guest takes minutes to become.
func (s *served) settle(b *testing.B) {
	must.Succeed(b, wait.PollUntilContextTimeout(b.Context(), 200*time.Millisecond, s.config.Multipass.Timeouts.Launch, true, func(context.Context) (bool, error) {
		status := s.cli.Status(b)
		return testbed.Settled(status) && slices.ContainsFunc(status.GetMachines(), func(m *adminpb.Machine) bool { return m.GetRole() == "template" }), nil
	}))
}

func (s *served) arrange(b *testing.B, c benchCase) (func(context.Context) error, func()) {
	if s.process == nil || !s.alone {
		s.serve(b, map[string]config.Standby{
			stopped: {Stopped: c.Nodes}, suspended: {Suspended: c.Nodes}, running: {Running: c.Nodes}, byDefault: config.Default().NodeGroups[0].Standby,
		}[c.Path])
	}
	s.settle(b)
	request := func(ctx context.Context) error {
		_, err := s.client.NodeGroupIncreaseSize(ctx, &externalgrpc.NodeGroupIncreaseSizeRequest{Id: s.group(), Delta: int32(c.Nodes)})
		return err
	}
	return request, func() {
		if !s.alone {
			s.settle(b) // A kill in a clone would leave a VM to watch for.
			s.serve(b, config.Standby{})
		}
		s.cli.Run(b, "scale", s.group(), "0", "--wait")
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
	s.serve(b, config.Standby{Running: 3, Stopped: 3})
	s.cli.Run(b, "scale", s.group(), strconv.Itoa(idleNodes), "--wait")
	s.settle(b)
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
