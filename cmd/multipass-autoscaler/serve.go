package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver"
	"multipass-autoscaler/internal/driver/budget"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/service/target"
	"multipass-autoscaler/internal/tools/endpoints"
	"multipass-autoscaler/internal/tools/inspect"
	"multipass-autoscaler/masterkube"
)

func newServeCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the provider for an existing kubeadm cluster",
		Long: `Run the provider for the kubeadm cluster that the config's kubeconfig names.

It writes cloud-config.yaml, for the autoscaler's --cloud-config, into the state directory.
Ctrl-C ends the provider and leaves its VMs running.`,
		Args: namedArgs(),
	}
	plaintext := addPlaintextFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		found, err := g.find(cmd, target.Apply)
		if err != nil {
			return err
		}
		cfg := found.Config
		if err := cmp.Or(budget.ApplyDefaults(cfg), checkForServe(cfg)); err != nil {
			return err
		}
		if _, err := os.Stat(statedir.Record(found.Dir)); err == nil {
			return fmt.Errorf("%s holds a cluster that `up` made; serve that with `start`, or choose another cluster name or --state-dir", found.Dir)
		}
		if err := masterkube.CheckDriver(cmd.Context(), cfg); err != nil {
			return err
		}
		printWarnings(cmd, cfg)
		return serve(cmd.Context(), cfg, found.Dir, *plaintext)
	}
	return cmd
}

func checkForServe(cfg *config.Config) error {
	return cfg.Verify(masterkube.CheckServed, kubeadm.CheckJoinArgs, config.CheckGuests, kubeadm.CheckKubelet, kubeadm.CheckReserved, autoscaler.CheckFlags, checkNamedRelease)
}

func serve(ctx context.Context, cfg *config.Config, stateDir string, plaintext bool) error {
	restConfig, err := nodes.RESTConfig(cfg.Kubeconfig, cfg.Context)
	if err != nil {
		return err
	}
	cluster, err := kubeadm.Connect(ctx, restConfig, cfg.Kubeadm, cfg.Multipass.Timeouts)
	if err != nil {
		return err
	}
	defer cluster.Close()
	drivers, err := driver.New(kubeadm.Options{Config: cfg, StateDir: stateDir, Version: cluster.Version(), ImageRepository: cluster.ImageRepository()})
	if err != nil {
		return err
	}
	defer drivers.Guests.Close()
	s, err := server.Open(server.Options{Options: drivers.Options, Plaintext: plaintext, OfferImages: drivers.OfferImages})
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.Attach(ctx, cluster); err != nil {
		return err
	}
	inspection := inspect.Register(s, drivers.Guests)
	return s.Run(ctx,
		endpoints.Beside(cfg.Endpoints, false, restConfig, s.Metrics()),
		func(ctx context.Context) error { return inspection(ctx, restConfig) })
}

// checkNamedRelease checks nothing without autoscaler.version, as the cluster's version is not known yet.
func checkNamedRelease(cfg *config.Config, report config.Report) {
	autoscaler.CheckRelease(cfg, "", report)
}
