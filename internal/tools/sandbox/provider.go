package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/endpoints"
	"multipass-autoscaler/internal/tools/fakenode"
	"multipass-autoscaler/internal/tools/sandbox/load"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/blueprint"
)

// cloudParallelism stands for no limit on the VMs that boot at once.
const cloudParallelism = 1000

func (s *Sandbox) serve(options Options, dir *directory) error {
	access, err := nodes.RESTConfig(s.Kubeconfig, "")
	if err != nil {
		return err
	}
	cluster, err := s.simulate(access, options)
	if err != nil {
		return err
	}
	serving := server.Options{Plaintext: options.Plaintext, DialAutoscaler: dialLoopback,
		Config: simulated(options), StateDir: options.StateDir, Connect: s.machines.on, Guests: s.machines, Bootstrap: s.machines}
	if s.autoscaler != nil {
		serving.AutoscalerArgs, serving.DescribeAutoscaler = s.autoscaler.args, s.autoscaler.describe
	}
	if options.Quiet {
		if serving.Logf, err = s.openLog(); err != nil {
			return err
		}
	}
	s.provider, err = server.Open(serving)
	if err == nil {
		s.onStop(func() { _ = s.provider.Close() })
	}
	if err := errors.Join(err, dir.markStore(err)); err != nil {
		return err
	}
	if err := s.provider.Attach(s.ctx, cluster); err != nil {
		return err
	}
	s.CloudConfig = s.provider.CloudConfig()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		s.end(s.provider.Run(s.ctx, endpoints.Beside(options.Config.Endpoints, false, access, s.provider.Metrics())))
	}()
	s.onStop(func() { <-ended })
	return nil
}

func (s *Sandbox) openLog() (func(string, ...any), error) {
	file, err := os.OpenFile(filepath.Join(s.Logs, "provider.log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	s.onStop(func() { _ = file.Close() })
	return func(format string, args ...any) {
		fmt.Fprintln(file, time.Now().Format("15:04:05.000000"), fmt.Sprintf(format, args...))
	}, nil
}

// simulated returns the config as it applies to simulated machines.
func simulated(options Options) *config.Config {
	cfg := *options.Config
	cfg.NodeGroups = slices.Clone(cfg.NodeGroups)
	for i, group := range cfg.NodeGroups {
		// There is no image that could join by itself.
		group.Join, group.Arch = true, cmp.Or(group.Arch, runtime.GOARCH)
		if group.BootTime > 0 && !cfg.Source.Sets("multipass.parallelism") {
			cfg.Multipass.Parallelism = cloudParallelism
		}
		cfg.NodeGroups[i] = options.Speed.Group(group)
	}
	return &cfg
}

func checkBootTimes(cfg *config.Config, report config.Report) {
	for _, group := range cfg.NodeGroups {
		if limit := cfg.Multipass.Timeouts.Launch; group.BootTime >= limit {
			report(group.Key("bootTime"), "would have every launch time out after %s; lower it, or raise multipass.timeouts.launch", limit)
		}
	}
}

// simulatedCluster has guests that lose nothing of their VM's size, need no credential and reach no DNS.
type simulatedCluster struct{ *kubeadm.Cluster }

func (simulatedCluster) Invite(context.Context, string) (provider.Invitation, error) {
	return provider.Invitation{}, nil
}

func (simulatedCluster) Revoke(context.Context, string) error { return nil }

func (simulatedCluster) DNSAddress(context.Context) (string, error) { return "", nil }

func (c simulatedCluster) Reserved() blueprint.Reserved {
	reserved := c.Cluster.Reserved()
	reserved.Simulated = true
	return reserved
}

func (s *Sandbox) simulate(access *rest.Config, options Options) (server.Cluster, error) {
	// The other keys say how to join a real cluster.
	kubelet := config.Kubeadm{KubeletArgs: options.Config.Kubeadm.KubeletArgs, Patches: options.Config.Kubeadm.Patches}
	cluster, err := kubeadm.Connect(s.ctx, access, kubelet, config.Timeouts{})
	if err != nil {
		return nil, err
	}
	s.onStop(cluster.Close)
	fleet, err := fakenode.Start(s.ctx, cluster.Client, fakenode.Options{Speed: options.Speed, Waiting: options.Deferred})
	if err != nil {
		return nil, err
	}
	s.onStop(fleet.Stop)
	s.machines = &machines{fleet: fleet, version: cluster.Version(), reserved: cluster.Reserved(), vms: map[string]*machine{}}
	return simulatedCluster{cluster}, load.Serve(s.ctx, load.Cluster{Access: access, Identity: s.plane.Identity, Pods: fleet.Pods(), NodeIsUp: fleet.IsUp})
}
