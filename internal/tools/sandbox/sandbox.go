// Package sandbox runs the provider over simulated machines, on a real local control plane.
package sandbox

import (
	"context"
	"errors"
	"slices"

	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/endpoints"
	"multipass-autoscaler/internal/tools/fakenode"
	"multipass-autoscaler/internal/tools/sandbox/controlplane"
)

// KubernetesVersion is that of the control plane, unless the user brings its programs.
const KubernetesVersion = "1.34.3"

// Options describes a sandbox.
type Options struct {
	Config   *config.Config
	StateDir string
	// Autoscaler is the cluster-autoscaler program to run too, if any.
	Autoscaler string
	Plaintext  bool
}

// Sandbox is a running sandbox.
type Sandbox struct {
	// Kubeconfig is the path of a file that gives admin access to the cluster.
	Kubeconfig  string
	CloudConfig server.ClientConfig
	// Logs is the directory with a log for each program.
	Logs string

	ctx  context.Context
	end  context.CancelCauseFunc
	undo []func()
}

// Check refuses a config that a sandbox could not apply.
func Check(cfg *config.Config) error { return cfg.Verify(kubeadm.CheckKubelet, autoscaler.CheckFlags) }

// Start returns once the provider serves, and the autoscaler, if there is one, has called it.
// The context bounds only the start: the caller must Stop.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	s := &Sandbox{}
	s.ctx, s.end = context.WithCancelCause(context.Background())
	defer context.AfterFunc(ctx, func() { s.end(ctx.Err()) })()
	if err := s.start(options); err != nil {
		s.end(err)
		s.Stop()
		return nil, context.Cause(s.ctx)
	}
	return s, nil
}

// Wait returns nil when ctx ends or the provider is told to stop, and an error if any part fails.
func (s *Sandbox) Wait(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { s.end(nil) })()
	<-s.ctx.Done()
	if err := context.Cause(s.ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// Stop ends every process, and removes the cluster's data. The logs stay.
func (s *Sandbox) Stop() {
	s.end(nil)
	for _, undo := range slices.Backward(s.undo) {
		undo()
	}
}

func (s *Sandbox) onStop(undo func()) { s.undo = append(s.undo, undo) }

func (s *Sandbox) start(options Options) error {
	if err := Check(options.Config); err != nil {
		return err
	}
	program, err := findAutoscaler(options.Autoscaler)
	if err != nil {
		return err
	}
	objects, err := manifest.ReadSources(s.ctx, options.Config.Manifests)
	if err != nil {
		return err
	}
	dir, err := claim(options.StateDir)
	if err != nil {
		return err
	}
	s.onStop(dir.release)
	s.Kubeconfig, s.Logs = dir.path(kubeconfigFile), dir.path(controlPlaneDir)

	plane, err := controlplane.Start(s.ctx, controlplane.Options{Dir: dir.path(controlPlaneDir), Controllers: true})
	if err != nil {
		return err
	}
	s.onStop(plane.Stop)
	context.AfterFunc(plane.Context(), func() { s.end(context.Cause(plane.Context())) })
	if err := dir.publishKubeconfig(plane); err != nil {
		return err
	}
	if err := applyManifests(s.ctx, plane.Config, objects); err != nil {
		return err
	}
	if program == "" {
		_, err := s.serve(options, dir, nil)
		return err
	}
	args, err := autoscalerArgs(options, plane)
	if err != nil {
		return err
	}
	provider, err := s.serve(options, dir, args)
	if err != nil {
		return err
	}
	return s.runAutoscaler(program, args, plane, provider)
}

func (s *Sandbox) serve(options Options, dir *directory, autoscalerArgs []string) (*server.Server, error) {
	access, err := nodes.RESTConfig(s.Kubeconfig, "")
	if err != nil {
		return nil, err
	}
	cluster, machines, err := s.simulate(access, options.Config.Kubeadm)
	if err != nil {
		return nil, err
	}
	provider, err := server.Open(server.Options{Plaintext: options.Plaintext, AutoscalerArgs: autoscalerArgs, DialAutoscaler: dialLoopback,
		Config: joinedByUs(options.Config), StateDir: options.StateDir, Host: machines, Guests: machines, Bootstrap: machines})
	if err == nil {
		s.onStop(func() { _ = provider.Close() })
	}
	if err := errors.Join(err, dir.markStore(err)); err != nil {
		return nil, err
	}
	if err := provider.Attach(s.ctx, cluster); err != nil {
		return nil, err
	}
	s.CloudConfig = provider.CloudConfig()

	ended := make(chan struct{})
	go func() {
		defer close(ended)
		s.end(provider.Run(s.ctx, endpoints.Beside(options.Config.Endpoints, false, access, provider.Metrics())))
	}()
	s.onStop(func() { <-ended })
	return provider, nil
}

// joinedByUs overrides "join: false", as a simulated machine has no image that could join by itself.
func joinedByUs(original *config.Config) *config.Config {
	cfg := *original
	cfg.NodeGroups = slices.Clone(cfg.NodeGroups)
	for i := range cfg.NodeGroups {
		cfg.NodeGroups[i].Join = true
	}
	return &cfg
}

func (s *Sandbox) simulate(access *rest.Config, settings config.Kubeadm) (*kubeadm.Cluster, *machines, error) {
	// The other keys say how to join a real cluster.
	kubelet := config.Kubeadm{KubeletArgs: settings.KubeletArgs, Patches: settings.Patches}
	cluster, err := kubeadm.Connect(s.ctx, access, kubelet, config.Timeouts{})
	if err != nil {
		return nil, nil, err
	}
	s.onStop(cluster.Close)
	fleet, err := fakenode.Start(s.ctx, cluster.Client, fakenode.Options{})
	if err != nil {
		return nil, nil, err
	}
	s.onStop(fleet.Stop)
	return cluster, newMachines(cluster.Client, fleet, cluster.Version(), cluster.Reserved()), nil
}
