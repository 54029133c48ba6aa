package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/config"
	"multipass-autoscaler/internal/endpoints"
	"multipass-autoscaler/internal/kubeadm"
	"multipass-autoscaler/internal/nodes"
	"multipass-autoscaler/internal/server"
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
		cfg, stateDir, err := g.load()
		if err != nil {
			return err
		}
		if cfg.Kubeconfig == "" {
			return errors.New("serve needs the key kubeconfig in the config file, since it never uses your current context; " +
				"to make a new cluster, run `up`")
		}
		if cfg.Budget, err = cfg.Budget.OrHostDefault(); err != nil {
			return err
		}
		return serve(cmd.Context(), cfg, stateDir, *plaintext)
	}
	return cmd
}

func serve(ctx context.Context, cfg *config.Config, stateDir string, plaintext bool) error {
	restConfig, err := nodes.RESTConfig(cfg.Kubeconfig, cfg.Context)
	if err != nil {
		return err
	}
	cluster, err := nodes.Connect(ctx, restConfig, nodes.Options{Kubeadm: cfg.Kubeadm, Timeouts: cfg.Multipass.Timeouts})
	if err != nil {
		return err
	}
	defer cluster.Close()
	machines, err := kubeadm.NewMachines(kubeadm.Options{Config: cfg, StateDir: stateDir, Version: cluster.Version()})
	if err != nil {
		return err
	}
	s, err := server.Open(server.Options{Config: cfg, StateDir: stateDir, Machines: machines, Plaintext: plaintext})
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.Attach(ctx, cluster); err != nil {
		return err
	}
	inspect := s.Inspect(machines)
	return s.Run(ctx,
		endpoints.Beside(cfg.Endpoints, false, restConfig, s.Metrics()),
		func(ctx context.Context) error { return inspect(ctx, restConfig) })
}
