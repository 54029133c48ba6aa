// Package sandbox runs the provider over simulated machines, on a real local control plane.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/pace"
	"multipass-autoscaler/internal/tools/sandbox/controlplane"
	"multipass-autoscaler/internal/tools/sandbox/programs"
)

// KubernetesVersion is that of the control plane, unless the user brings its programs.
const KubernetesVersion = programs.KubernetesVersion

// Options describes a sandbox.
type Options struct {
	Config   *config.Config
	StateDir string
	// Autoscaler is the value of AutoscalerVariable.
	Autoscaler string
	Demand     Demand
	Plaintext  bool
	Speed      pace.Speed
	// Deferred leaves it to the caller to Begin.
	Deferred bool
	// Progress hears of downloads. With Quiet, the provider's log is a file beside the others.
	Progress io.Writer
	Quiet    bool
}

// Sandbox is a running sandbox.
type Sandbox struct {
	// Kubeconfig is the path of a file that gives admin access to the cluster.
	Kubeconfig  string
	CloudConfig server.ClientConfig
	// Logs is the directory with a log for each program.
	Logs string

	plane    *controlplane.ControlPlane
	machines *machines
	provider *server.Server
	// autoscaler is nil if there is none.
	autoscaler *autoscalerRun

	ctx  context.Context
	end  context.CancelCauseFunc
	undo []func()
}

// Check refuses a config that a sandbox could not apply.
func Check(cfg *config.Config) error {
	return cfg.Verify(kubeadm.CheckKubelet, autoscaler.CheckFlags, checkBootTimes)
}

// CheckWith also takes the value of AutoscalerVariable, without which we know the autoscaler's release.
func CheckWith(cfg *config.Config, program string) error {
	if err := Check(cfg); err != nil || program != "" || !cfg.Autoscaler.Deploy {
		return err
	}
	return cfg.Verify(checkRelease)
}

func checkRelease(cfg *config.Config, report config.Report) {
	autoscaler.CheckRelease(cfg, KubernetesVersion, report)
}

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

// Begin starts the autoscaler, and then the clocks: until now, VMs have booted at once and no pod has ended.
// If ctx ends first, so does the sandbox.
func (s *Sandbox) Begin(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { s.end(ctx.Err()) })()
	if s.autoscaler != nil {
		if err := s.autoscaler.start(s.ctx, s.plane, s.provider, s.Logs); err != nil {
			return err
		}
	}
	s.machines.fleet.Begin()
	return nil
}

// Autoscaler returns the program that runs from Begin on, or "".
func (s *Sandbox) Autoscaler() string {
	if s.autoscaler == nil {
		return ""
	}
	return s.autoscaler.program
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
	objects, err := manifest.ReadSources(s.ctx, options.Config.Manifests)
	if err != nil {
		return err
	}
	options.Progress = cmp.Or(options.Progress, io.Discard)
	finder := programs.Finder{Config: options.Config, Progress: options.Progress}
	program, err := findAutoscaler(s.ctx, options, finder)
	if err != nil {
		return err
	}
	dir, err := claim(options.StateDir)
	if err != nil {
		return err
	}
	s.onStop(dir.release)
	if err := s.startControlPlane(finder, dir, options.Speed); err != nil {
		return err
	}
	if err := applyManifests(s.ctx, s.plane.Config, objects, options); err != nil {
		return err
	}
	if program != "" {
		if s.autoscaler, err = prepareAutoscaler(s.ctx, program, options, s.plane); err != nil {
			return err
		}
	}
	if err := s.serve(options, dir); err != nil || options.Deferred {
		return err
	}
	return s.Begin(s.ctx)
}

func (s *Sandbox) startControlPlane(finder programs.Finder, dir *directory, speed pace.Speed) error {
	paths, err := finder.ControlPlane(s.ctx)
	if err != nil {
		return err
	}
	s.Kubeconfig, s.Logs = dir.path(kubeconfigFile), dir.path(controlPlaneDir)
	s.plane, err = controlplane.Start(s.ctx, controlplane.Options{Dir: s.Logs, Programs: paths, Controllers: true, Speed: speed})
	if err != nil {
		return err
	}
	s.onStop(s.plane.Stop)
	context.AfterFunc(s.plane.Context(), func() { s.end(context.Cause(s.plane.Context())) })
	return dir.publishKubeconfig(s.plane)
}
