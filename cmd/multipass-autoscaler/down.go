package main

import (
	"github.com/spf13/cobra"

	"multipass-autoscaler/masterkube"
)

// outcome is the result of stop and down.
type outcome struct {
	StateDir string `json:"stateDir"`
	State    string `json:"state"`
}

func newStopCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop",
		Short: "End the provider and power off the cluster's VMs, keeping their disks",
		Args:  namedArgs(),
	}
	output := addOutputFlag(cmd)
	cmd.RunE = g.withCluster(func(cmd *cobra.Command, cluster masterkube.Cluster) error {
		if err := cluster.Stop(cmd.Context()); err != nil {
			return err
		}
		return output.printLine(cmd, outcome{cluster.Dir, "stopped"}, "The cluster is stopped. `multipass-autoscaler start` resumes it.")
	})
	return cmd
}

func newDownCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "down",
		Short: "Delete the cluster's VMs, kubeconfig context and files",
		Long: `End the provider, and delete every VM, kubeconfig entry and file that it made for the cluster.

From a cluster that serve joined, it removes only those VMs and their Nodes.`,
		Args: namedArgs(),
	}
	output := addOutputFlag(cmd)
	cmd.RunE = g.withCluster(func(cmd *cobra.Command, cluster masterkube.Cluster) error {
		found, err := cluster.Down(cmd.Context())
		switch {
		case err != nil:
			return err
		case !found:
			return output.printLine(cmd, outcome{cluster.Dir, "absent"}, "There is no cluster in %s.", cluster.Dir)
		}
		return output.printLine(cmd, outcome{cluster.Dir, "removed"}, "Everything that was made for the cluster is gone.")
	})
	return cmd
}
