package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/target"
)

func newHostCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "host", Short: "Give up a host that is gone for good"}
	cmd.AddCommand(newHostForgetCommand(g))
	return cmd
}

func newHostForgetCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget NAME",
		Short: "Give up the VMs of a host that is gone for good",
		Long: `Give up the VMs of a host that is gone for good, with all their data, and delete their Nodes.

Nothing deletes those VMs afterwards, so the command prints their names. It refuses a host that answers,
and while a provider runs, one that has a Ready node. On a terminal it asks first.
A host that only sleeps needs no command: what was removed meanwhile is deleted when it is back.`,
		Args: namedArgs("NAME"),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return g.withCluster(target.Manage, func(cmd *cobra.Command, cluster chosenCluster) error {
			announce(cmd, cluster.Config.Cluster, cluster.Dir)
			if !*yes && shouldAsk(cmd, cluster) {
				if err := confirm(cmd, fmt.Sprintf("Give up every VM on %q for good, with its data?", args[0])); err != nil {
					return err
				}
			}
			left, err := cluster.ForgetHost(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			result := map[string]any{"host": args[0], "vms": append([]string{}, left...)}
			if len(left) == 0 {
				return output.printLine(cmd, result, "The cluster has no VM on %s.", args[0])
			}
			return output.printLine(cmd, result, "Forgot the VMs of %s. Take it out of the config. If it ever comes back, run there:\n  multipass delete --purge %s",
				args[0], strings.Join(left, " "))
		})(cmd, args)
	}
	return cmd
}
