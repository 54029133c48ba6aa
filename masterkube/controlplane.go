package masterkube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"k8s.io/client-go/kubernetes"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/provider"
)

func (s *setup) prepareVM(ctx context.Context) (remark string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go s.reportActivity(ctx)

	vm, err := s.server.Provider().ControlPlane(ctx)
	if err != nil {
		return "", err
	}
	if vm != s.record.ControlPlane && s.record.Address.IsValid() {
		return "", s.controlPlaneLost()
	}
	s.record.ControlPlane = vm
	s.record.fix(machineSettings(s.Config))
	s.noteDownloads()
	if err := s.save(); err != nil {
		return "", err
	}
	s.address, err = guestAddress(ctx, s, vm)
	if errors.Is(err, multipass.ErrNotFound) {
		return "", s.controlPlaneLost()
	}
	return vm + " at " + s.address.Addr().String(), err
}

func (s *setup) controlPlaneLost() error {
	return fmt.Errorf("the control plane's VM %s is gone from Multipass or from the store; run `multipass-autoscaler down` and then `up`", s.record.ControlPlane)
}

// reportActivity shows what the provider does, as the first VM takes minutes.
func (s *setup) reportActivity(ctx context.Context) {
	for p := s.server.Provider(); ctx.Err() == nil; {
		changed := p.Changed()
		for _, machine := range p.Status().Machines {
			if machine.Activity != "" {
				s.Report.Working(machine.Activity + " " + machine.Name)
				break
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// Run runs a script as the one operation on a VM.
func (s *setup) Run(ctx context.Context, vm string, script kubeadm.Script) (output []byte, err error) {
	err = s.server.Provider().Use(ctx, vm, func(ctx context.Context) error {
		output, err = s.guests.Run(ctx, vm, script)
		return err
	})
	return output, err
}

// startKubernetes runs kubeadm init, or repairs a control plane whose address has moved.
func (s *setup) startKubernetes(ctx context.Context) (remark string, err error) {
	before, now := s.record.Address, s.address.Addr()
	if err := s.prepareRecord(); err != nil {
		return "", err
	}
	if err := s.runControlPlaneScript(ctx); err != nil {
		return "", err
	}
	digests, err := initSettings(s.Config)
	if err != nil {
		return "", err
	}
	s.record.Address = now
	s.record.fix(digests)
	if err := s.save(); err != nil {
		return "", err
	}
	if err := s.connect(ctx); err != nil {
		return "", err
	}
	if remark = s.nodes.Version(); before.IsValid() && before != now {
		remark += fmt.Sprintf(", moved from %s to %s", before, now)
	}
	return remark, nil
}

// prepareRecord notes, before the guest changes, what a later run could no longer find out.
func (s *setup) prepareRecord() error {
	switch {
	case !s.record.Address.IsValid():
		host, err := hostNetworks()
		if err != nil {
			return err
		}
		documents, err := userDocuments(s.Config)
		if err != nil {
			return err
		}
		if s.record.Ranges, err = chooseRanges(documents, s.address, host); err != nil {
			return err
		}
	case s.record.Address != s.address.Addr():
		s.record.Behind = nodeNames(s.server.Provider())
	}
	return s.save()
}

func (s *setup) runControlPlaneScript(ctx context.Context) (err error) {
	vm, address := s.record.ControlPlane, s.address.Addr()
	files := kubeadm.PatchFiles(s.Config.Kubeadm)
	files["patches/corednsdeployment-placement+strategic.yaml"] = coreDNSPatch
	files[restartScriptName] = restartScript
	if files["kubeadm.yaml"], err = s.kubeadmConfig(vm, address, s.record.Ranges); err != nil {
		return err
	}
	adminConf, err := s.Run(ctx, vm, kubeadm.Script{
		Name: "control-plane", Body: controlPlaneScript, Args: s.Config.Kubeadm.InitArgs, Files: files,
		Env: map[string]string{
			"ENDPOINT": s.endpoint(), "ADDRESS": address.String(), "EXISTING": strconv.FormatBool(s.record.Address.IsValid()),
		},
	})
	if err != nil {
		return err
	}
	if s.admin, err = parseAccess(adminConf, address); err != nil {
		return err
	}
	return writeKubeconfig(statedir.Kubeconfig(s.Dir), s.admin.kubeconfig(s.Config.Cluster))
}

// connect returns once the API server is ready.
func (s *setup) connect(ctx context.Context) (err error) {
	if s.api, err = nodes.RESTConfig(statedir.Kubeconfig(s.Dir), ""); err != nil {
		return err
	}
	// No proxy can reach a VM on this host.
	s.api.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	if s.client, err = kubernetes.NewForConfig(s.api); err != nil {
		return err
	}
	if s.objects, err = manifest.NewClient(s.api); err != nil {
		return err
	}
	s.Report.Working("waiting for the API server")
	err = retry(ctx, s.timeouts().Boot(), func(ctx context.Context) error {
		return s.client.Discovery().RESTClient().Get().AbsPath("/readyz").Timeout(s.timeouts().Answer()).Do(ctx).Error()
	})
	if err != nil {
		return fmt.Errorf("the API server at %s is not ready: %w", s.api.Host, err)
	}
	s.nodes, err = nodes.Connect(ctx, s.api, nodes.Options{Kubeadm: s.Config.Kubeadm, Timeouts: s.timeouts(), EndpointAddress: s.address.Addr().String()})
	return err
}

// awaitControlPlane goes by the boot ID, because a Node stays Ready for as long as its own cluster is off.
func (s *setup) awaitControlPlane(ctx context.Context) (remark string, err error) {
	vm := s.record.ControlPlane
	bootID, err := s.Run(ctx, vm, kubeadm.Script{Name: "boot-id", Body: "cat /proc/sys/kernel/random/boot_id"})
	if err != nil {
		return "", err
	}
	return "Ready", retry(ctx, s.timeouts().Boot(), func(ctx context.Context) error {
		node, err := s.nodes.Node(ctx, vm)
		if err == nil && (!provider.NodeReady(node) || node.Status.NodeInfo.BootID != strings.TrimSpace(string(bootID))) {
			return fmt.Errorf("the Node %[1]s is not Ready; see `kubectl describe node %[1]s`, and with `cni: none` your pod network", vm)
		}
		return err
	})
}
