package main

import (
	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/driver/budget"
	"multipass-autoscaler/internal/service/target"
	"multipass-autoscaler/masterkube"
	"multipass-autoscaler/masterkube/progress"
)

// chosenCluster is a cluster, and how it was chosen.
type chosenCluster struct {
	masterkube.Cluster
	target target.Target
}

// withCluster makes a command's RunE of a function that needs a cluster of VMs.
func (g *globals) withCluster(purpose target.Purpose, run func(*cobra.Command, chosenCluster) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		found, err := g.find(cmd, purpose)
		if err != nil {
			return err
		}
		cluster, err := clusterOf(cmd, found)
		if err != nil {
			return err
		}
		return run(cmd, chosenCluster{cluster, found})
	}
}

func clusterOf(cmd *cobra.Command, found target.Target) (masterkube.Cluster, error) {
	cluster := masterkube.Cluster{Config: found.Config, Dir: found.Dir, Report: progress.NewPrinter(cmd.ErrOrStderr()).Report}
	cluster.KeepVersion()
	return cluster, budget.ApplyDefaults(cluster.Config)
}

func (c chosenCluster) announce(cmd *cobra.Command) {
	announce(cmd, c.Config.Cluster, c.Dir)
	if file := c.Config.Source.File; c.target.Recalled && file != "" {
		cmd.PrintErrln("With no config file at hand, it keeps the config that it has from", file)
	}
}
