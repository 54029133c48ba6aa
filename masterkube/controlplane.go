package masterkube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/kubernetes"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/base/retry"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

// startVMs waits for the VMs of a cluster that has any. One broken node must not keep the cluster down.
func (s *setup) startVMs(ctx context.Context) (remark string, err error) {
	if s.justBooted, err = s.provider.Start(ctx); err != nil {
		return "", err
	}
	err = s.provider.AwaitStart(ctx)
	switch controlPlane := s.machine(s.record.ControlPlane); {
	case err == nil, ctx.Err() != nil:
		return "", ctx.Err()
	case controlPlane.Power == lifecycle.PowerAbsent:
		return "", s.controlPlaneLost()
	case controlPlane.Goal == lifecycle.GoalStart:
		return "", err
	}
	s.Report.Warn("Could not start " + err.Error())
	return "", nil
}

// machine is zero for a VM that the store lacks.
func (s *setup) machine(name string) provider.MachineStatus {
	for _, machine := range s.provider.Status().Machines {
		if machine.Name == name {
			return machine
		}
	}
	return provider.MachineStatus{}
}

func (s *setup) controlPlaneLost() error {
	return fmt.Errorf("the control plane's VM %s is gone from Multipass or from the store; run `multipass-autoscaler down` and then `up`", s.record.ControlPlane)
}

func (s *setup) prepareVM(ctx context.Context) (remark string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go s.reportActivity(ctx)

	vm, err := s.provider.AwaitControlPlane(ctx, false)
	if err != nil {
		return "", err
	}
	s.record.ControlPlane = vm.Name
	s.record.fix(machineSettings(s.Config))
	s.noteDownloads()
	return vm.Name, s.save()
}

// reportActivity shows what the provider does, as the first VM takes minutes.
func (s *setup) reportActivity(ctx context.Context) {
	s.follow(ctx, func() {
		machines := s.provider.Status().Machines
		if i := slices.IndexFunc(machines, func(m provider.MachineStatus) bool { return m.Activity != "" }); i >= 0 {
			s.Report.Working(machines[i].Activity + " " + machines[i].Name)
		}
	})
}

// follow calls look now and after each change in the provider, until ctx ends.
func (s *setup) follow(ctx context.Context, look func()) {
	for ctx.Err() == nil {
		changed := s.provider.Changed()
		look()
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// startKubernetes waits for kubeadm init, or for the repair of a control plane whose address has moved.
func (s *setup) startKubernetes(ctx context.Context) (remark string, err error) {
	vm, err := s.provider.AwaitControlPlane(ctx, true)
	if err != nil {
		return "", err
	}
	before := s.address
	s.address = vm.Endpoint
	digests, err := initSettings(s.Config)
	if err != nil {
		return "", err
	}
	s.record.fix(digests)
	if err := s.save(); err != nil {
		return "", err
	}
	if err := s.connect(ctx); err != nil {
		return "", err
	}
	if err := s.noteVersion(); err != nil {
		return "", err
	}
	if before != "" && before != s.address {
		return fmt.Sprintf("%s, moved from %s to %s", s.nodes.Version(), before, s.address), nil
	}
	return s.nodes.Version() + " at " + s.address, nil
}

// connect returns once the API server is ready.
func (s *setup) connect(ctx context.Context) (err error) {
	if s.api, err = nodes.RESTConfig(statedir.Kubeconfig(s.Dir), ""); err != nil {
		return err
	}
	// No proxy can reach a VM on this host.
	s.api.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	s.api.ServerName, s.api.Dial = kubeadm.EndpointName(s.Config), s.dialAPIServer
	if s.client, err = kubernetes.NewForConfig(s.api); err != nil {
		return err
	}
	if s.objects, err = manifest.NewClient(s.api); err != nil {
		return err
	}
	if err := s.awaitAPIServer(ctx, 0); err != nil {
		return err
	}
	s.nodes, err = kubeadm.Connect(ctx, s.api, s.Config.Kubeadm, s.timeouts())
	return err
}

// awaitAPIServer returns once it has been ready for a time without a break.
func (s *setup) awaitAPIServer(ctx context.Context, steadyFor time.Duration) error {
	s.Report.Working("waiting for the API server")
	since := time.Now()
	err := retry.For(ctx, s.timeouts().Boot(), func(ctx context.Context) error {
		err := s.client.Discovery().RESTClient().Get().AbsPath("/readyz").Timeout(s.timeouts().Answer()).Do(ctx).Error()
		if err != nil {
			since = time.Now()
		} else if time.Since(since) < steadyFor {
			return errors.New("it keeps going away")
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("the API server at %s is not ready: %w", s.api.Host, err)
	}
	return nil
}

// dialAPIServer goes to wherever the control plane is now.
func (s *setup) dialAPIServer(ctx context.Context, network, _ string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: s.timeouts().Answer() / 3}
	// Before the first SSH connection there is only the stored address, and an empty one would mean this host.
	address := s.drivers.Guests.Address(s.record.ControlPlane)
	if address == "" {
		address = s.provider.Endpoint()
	}
	return dialer.DialContext(ctx, network, net.JoinHostPort(address, kubeadm.APIServerPort))
}

// awaitControlPlane goes by the boot ID, because a Node stays Ready for as long as its own cluster is off.
func (s *setup) awaitControlPlane(ctx context.Context) (remark string, err error) {
	vm := s.record.ControlPlane
	bootID, err := s.drivers.Guests.Run(ctx, vm, guest.Script{Name: "boot-id", Body: "cat /proc/sys/kernel/random/boot_id"})
	if err != nil {
		return "", err
	}
	return "Ready", retry.For(ctx, s.timeouts().Boot(), func(ctx context.Context) error {
		node, err := s.nodes.Node(ctx, vm)
		if err == nil && (!marks.Ready(node) || node.Status.NodeInfo.BootID != strings.TrimSpace(string(bootID))) {
			return fmt.Errorf("the Node %[1]s is not Ready; see `kubectl describe node %[1]s`, and with `cni: none` your pod network", vm)
		}
		return err
	})
}
