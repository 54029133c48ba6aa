package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/base/terminal"
	"multipass-autoscaler/internal/service/target"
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
	cmd.RunE = g.withCluster(target.Manage, func(cmd *cobra.Command, cluster chosenCluster) error {
		announce(cmd, cluster.Config.Cluster, cluster.Dir)
		if err := cluster.Stop(cmd.Context()); err != nil {
			return err
		}
		return output.printLine(cmd, outcome{cluster.Dir, "stopped"}, "The cluster %s is stopped. `multipass-autoscaler start` resumes it.", cluster.Config.Cluster)
	})
	return cmd
}

func newDownCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "down",
		Short: "Delete the cluster's VMs, kubeconfig context and files",
		Long: `End the provider, and delete every VM, kubeconfig entry and file that it made for the cluster.

On a terminal it lists what goes and asks first, unless a script has named the cluster with a flag or a
config file. From a cluster that serve joined, it drains and removes only those VMs and their Nodes.`,
		Args: namedArgs(),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	force := cmd.Flags().Bool("force", false, "with serve, override PodDisruptionBudgets, and go on if the cluster is out of reach")
	output := addOutputFlag(cmd)
	cmd.RunE = g.withCluster(target.Manage, func(cmd *cobra.Command, cluster chosenCluster) error {
		announce(cmd, cluster.Config.Cluster, cluster.Dir)
		if !*yes && shouldAsk(cmd, cluster) {
			if err := confirmDown(cmd, cluster); err != nil {
				return err
			}
		}
		found, err := cluster.Down(cmd.Context(), *force)
		switch {
		case err != nil:
			return err
		case !found:
			return output.printLine(cmd, outcome{cluster.Dir, "absent"}, "There is no cluster in %s.", cluster.Dir)
		}
		return output.printLine(cmd, outcome{cluster.Dir, "removed"}, "Everything that was made for the cluster %s is gone.", cluster.Config.Cluster)
	})
	return cmd
}

func confirmDown(cmd *cobra.Command, cluster chosenCluster) error {
	inventory, err := cluster.Inventory(cmd.Context())
	if err != nil || len(inventory) == 0 {
		return err
	}
	return confirm(cmd, fmt.Sprintf("This deletes, for good:\n  %s\nDelete the cluster %s?", terminal.Printable(strings.Join(inventory, "\n  ")), cluster.Config.Cluster))
}
