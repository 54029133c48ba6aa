package masterkube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/inspect"
)

// Mode says how much of the set-up to do.
type Mode int

const (
	// Create makes whatever is missing, and applies the configuration.
	Create Mode = iota
	// Resume needs a complete cluster. It leaves out the user's manifests, and so works offline.
	Resume
	// Upgrade is Create for a complete cluster, whose kubernetesVersion may have been raised.
	Upgrade
)

var errStopped = errors.New("another command has stopped the provider before the cluster was up")

// Up checks the host, runs this program again with args, which must lead to Serve, and returns
// once the cluster is up. The process ends with the context, or with this program unless detached.
func (c Cluster) Up(ctx context.Context, mode Mode, args []string) (*Process, error) {
	isNew, err := c.admit(ctx, mode)
	if err != nil {
		return nil, err
	}
	if err := c.Report.Step("Checking the host", func() (string, error) { return c.preflight(ctx) }); err != nil {
		return nil, err
	}
	if isNew {
		if err := c.claim(); err != nil {
			return nil, err
		}
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return c.spawn(ctx, program, args)
}

// admit refuses what cannot work before anything is made or stopped.
func (c Cluster) admit(ctx context.Context, mode Mode) (isNew bool, err error) {
	r, err := c.readRecord()
	isNew = errors.Is(err, errNoCluster) && mode == Create
	switch {
	case isNew:
	case err != nil:
		return false, err
	case mode != Create && !r.Complete:
		return false, errors.New("the cluster was never finished; `multipass-autoscaler up` carries on with it")
	}
	return isNew, c.Check(ctx, mode)
}

// Serve is the child's side of Up. It takes over from any provider that serves the cluster, brings
// the cluster up and serves it.
func (c Cluster) Serve(ctx context.Context, mode Mode, lifeline io.Reader, messages io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go endWithParent(lifeline, cancel)

	parent := &parent{out: json.NewEncoder(messages)}
	c.Report = parent.report
	err := c.serve(ctx, mode, func(summary Summary, unapplied error) {
		last := message{Summary: &summary}
		if unapplied != nil {
			last.Error = unapplied.Error()
		}
		parent.send(last)
	})
	if ctx.Err() != nil {
		return nil
	}
	// The parent hears of it only if the cluster was not up yet.
	parent.send(message{Error: cmp.Or(err, errStopped).Error()})
	return err
}

func (c Cluster) serve(ctx context.Context, mode Mode, isUp func(Summary, error)) (err error) {
	s := &setup{Cluster: c, mode: mode}
	if mode != Resume {
		if s.manifests, err = manifest.ReadSources(ctx, c.Config.Manifests); err != nil {
			return err
		}
	}
	if err := server.Stop(ctx, c.Dir); err != nil {
		return fmt.Errorf("taking over from the running provider: %w", err)
	}
	// If down has run meanwhile, the server's files would be left behind.
	if s.record, err = c.readRecord(); err != nil {
		return err
	}
	if !s.record.initialized() {
		if s.record.Ranges, err = kubeadm.ChooseRanges(c.Config, kubeadm.HostNetworks()); err != nil {
			return err
		}
	}
	if s.drivers, err = c.drivers(s.record.Ranges); err != nil {
		return err
	}
	defer s.drivers.Guests.Close()
	if s.server, err = server.Open(server.Options{Options: s.drivers.Options, DialAutoscaler: s.dialAutoscaler, OfferImages: s.drivers.OfferImages}); err != nil {
		return err
	}
	defer s.server.Close()
	s.provider, s.inspect = s.server.Provider(), inspect.Register(s.server, s.drivers.Guests)
	// A new control plane would be an empty cluster under the old one's name.
	if s.record.initialized() && s.machine(s.record.ControlPlane).Name == "" {
		return s.controlPlaneLost()
	}
	s.address = s.provider.Endpoint()
	s.record.noteHosts(c.Config.Hosts)
	if err := s.save(); err != nil {
		return err
	}
	return s.server.Run(ctx, func(ctx context.Context) error { return s.run(ctx, isUp) })
}
