package masterkube

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver"
	"multipass-autoscaler/internal/driver/budget"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/endpoints"
	"multipass-autoscaler/provider"
)

// setup brings a cluster up from any state. Each step is safe to repeat, and leaves in these
// fields what the later ones need.
type setup struct {
	Cluster
	mode      Mode
	server    *server.Server
	provider  *provider.Provider
	drivers   driver.Set
	inspect   func(context.Context, *rest.Config) error
	record    *record
	manifests []manifest.Object

	// justBooted is true if the control plane was not running when we began.
	justBooted bool
	// address is the control plane's, as we last knew it.
	address    string
	api        *rest.Config
	client     kubernetes.Interface
	objects    *manifest.Client
	nodes      *kubeadm.Cluster
	autoscaler *deployedAutoscaler
	// context stays empty if the user's kubeconfig cannot take it.
	context string
}

type step struct {
	title  string
	work   func(context.Context) (remark string, err error)
	needed func() bool
}

func always() bool { return true }

// essentials lead to a provider that makes nodes.
func (s *setup) essentials() []step {
	return []step{
		{"Starting the VMs", s.startVMs, func() bool { return len(s.provider.Status().Machines) > 0 }},
		{"Preparing the control plane's VM", s.prepareVM, always},
		{"Starting Kubernetes", s.startKubernetes, always},
		{"Saving etcd", s.saveEtcd, s.upgradeIsDue},
		{"Upgrading the control plane", s.upgradeControlPlane, s.upgradeIsDue},
		{"Installing add-ons", s.installAddOns, always},
		{"Starting the provider", s.attach, always},
	}
}

// extras do not end the provider of a cluster that has worked before.
func (s *setup) extras() []step {
	return []step{
		{"Starting the autoscaler", s.deployAutoscaler, func() bool { return s.Config.Autoscaler.Deploy }},
		{"Removing the autoscaler", s.removeAutoscaler, func() bool { return !s.Config.Autoscaler.Deploy && s.record.Autoscaler }},
		{"Installing storage", s.installStorage, func() bool { return s.mode != Resume }},
		{"Installing the ingress controller", s.installIngress, func() bool { return s.mode != Resume && s.Config.Ingress }},
		{"Removing the ingress controller", s.removeIngress, func() bool { return !s.Config.Ingress && s.record.Ingress }},
		{"Applying your manifests", s.applyManifests, func() bool { return s.mode != Resume && len(s.manifests)+len(s.record.Manifests) > 0 }},
		{"Waiting for the control plane's Node", s.awaitControlPlane, func() bool { return s.mode == Resume || s.Config.CNI == config.CNIFlannel }},
		{"Looking for host endpoints", s.findEndpoints, func() bool { return s.record.Endpoints == nil && !s.Config.Endpoints.Configured }},
		{"Updating your kubeconfig", s.addContext, always},
	}
}

func (s *setup) take(ctx context.Context, step step) error {
	if !step.needed() {
		return nil
	}
	return s.Report.Step(step.title, func() (string, error) { return step.work(ctx) })
}

// bringUp returns the failures that it has gone past as unapplied.
func (s *setup) bringUp(ctx context.Context) (unapplied, err error) {
	if s.server.Cache() != nil {
		meanwhile, cancel := context.WithCancel(ctx)
		defer cancel()
		go s.reportDownloads(meanwhile)
		if !s.record.Complete {
			go s.prefetch(meanwhile)
		}
	}
	for _, step := range s.essentials() {
		if err := s.take(ctx, step); err != nil {
			return nil, err
		}
	}
	for _, step := range s.extras() {
		if err := s.take(ctx, step); err != nil && (!s.record.Complete || ctx.Err() != nil) {
			return nil, err
		} else if err != nil {
			s.server.SetProblem(step.title, fmt.Sprintf("the step %q of the last `up` or `start` has failed", step.title), err)
			unapplied = errors.Join(unapplied, err)
		}
	}
	return unapplied, nil
}

// run does the steps, calls isUp, and then looks after the cluster until the context ends.
func (s *setup) run(ctx context.Context, isUp func(summary Summary, unapplied error)) error {
	defer func() {
		if s.nodes != nil {
			s.nodes.Close()
		}
	}()
	unapplied, err := s.bringUp(ctx)
	if err != nil {
		return fmt.Errorf("%w\n%s", err, Unfinished)
	}
	s.record.Complete, s.record.ConfigFile = true, s.Config.Source.File
	if s.Config.Endpoints.Configured {
		s.record.Endpoints = new(false)
	}
	if err := s.save(); err != nil {
		return err
	}
	isUp(s.summarize(), unapplied)

	keepEndpoints := endpoints.Beside(s.Config.Endpoints, s.Config.Endpoints.Configured || ptr.Deref(s.record.Endpoints, false), s.api, s.server.Metrics())
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { s.followAddress(ctx); return nil })
	group.Go(func() error { return keepEndpoints(ctx) })
	group.Go(func() error { return s.inspect(ctx, s.api) })
	group.Go(func() error { s.balance(ctx); return nil })
	group.Go(func() error { s.watchRoute(ctx); return nil })
	if s.autoscaler != nil {
		group.Go(func() error { s.autoscaler.followRenewals(ctx); return nil })
	}
	return group.Wait()
}

// Unfinished is what to say when the set-up ends halfway.
const Unfinished = "The provider has ended, and any VMs still run. `multipass-autoscaler up` carries on, `doctor` looks for causes, `stop` powers them off, and `down` removes everything."

func (s *setup) save() error { return s.writeRecord(s.record) }

// attach lets the provider make nodes, and the cluster call it.
func (s *setup) attach(ctx context.Context) (remark string, err error) {
	if err := s.server.Attach(ctx, s.nodes); err != nil {
		return "", err
	}
	go s.forward(ctx)
	return s.server.Address(), nil
}

// findEndpoints has a cluster keep the host endpoints that it has: a policy may rest on them.
func (s *setup) findEndpoints(ctx context.Context) (remark string, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeouts().Answer())
	defer cancel()
	exist, err := endpoints.Exist(ctx, s.api)
	if err != nil {
		return "", err
	}
	s.record.Endpoints = &exist
	if exist {
		return "the cluster has ours, and keeps them", nil
	}
	return "none", nil
}

// addContext does not fail, since the kubeconfig in the state directory is enough to work with.
func (s *setup) addContext(context.Context) (remark string, err error) {
	if err := s.mergeContext(); err != nil {
		s.Report.Warn(fmt.Sprintf("Your kubeconfig stays as it is: %v", err))
		return "skipped", nil
	}
	s.context = s.record.Context.Name
	return "context " + s.context + " in " + s.record.Context.File, nil
}

func (s *setup) mergeContext() error {
	own, err := clientcmd.LoadFromFile(statedir.Kubeconfig(s.Dir))
	if err != nil {
		return err
	}
	admin := access{own.Clusters[s.Config.Cluster], own.AuthInfos[s.Config.Cluster]}
	if s.record.Context == nil {
		entry, err := planContext(s.Config.Cluster, admin.cluster.CertificateAuthorityData)
		if err != nil {
			return err
		}
		if entry.File == statedir.Kubeconfig(s.Dir) {
			return fmt.Errorf("$KUBECONFIG names %s already", entry.File)
		}
		s.record.Context = entry
		if err := s.save(); err != nil {
			return err
		}
	}
	return s.record.Context.add(admin)
}

func (s *setup) summarize() Summary {
	status := s.provider.Status()
	summary := Summary{
		Cluster:      s.Config.Cluster,
		Version:      s.nodes.Version(),
		ControlPlane: s.record.ControlPlane,
		Remote:       !s.Config.ControlPlaneHost().Local(),
		Address:      s.address,
		Kubeconfig:   statedir.Kubeconfig(s.Dir),
		Context:      s.context,
		Autoscaler:   s.Config.Autoscaler.Deploy,
		CloudConfig:  server.CloudConfigPath(s.Dir),
		Budget:       summarizeBudget(status.Budget),
		Groups:       room(s.Config, budget.UsedByOthers(s.Config, s.Dir), status.Hosts...),
	}
	for _, in := range status.Instances {
		summary.noteOutdated(in.Name, in.Outdated)
	}
	return summary
}
