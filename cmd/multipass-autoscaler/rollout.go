package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/proto/adminpb"
)

func newRolloutCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollout [GROUP]",
		Short: "Replace the nodes that no longer match the config",
		Long: `Replace the nodes that no longer match the config that the provider runs with, one at a time in each group.

Each new node is Ready before the old one is drained, and the drain honours disruption budgets. If a new node
fails, the rollout of its group ends, and the other old nodes stay. A rollout carries on after the provider restarts.

A node that holds the volume of a claim always stays. So does one that is stopped and, without --lose-data,
one with other local data: an emptyDir, a hostPath, or a pod that no controller would make again.`,
		Example: `  multipass-autoscaler up -d            # apply the changed config
  multipass-autoscaler rollout --wait`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeArgs(g.groupNames),
	}
	wait := cmd.Flags().Bool("wait", false, "wait until the old nodes are gone; fail if a new one does")
	request := &adminpb.RolloutRequest{}
	cmd.Flags().BoolVar(&request.LoseData, "lose-data", false, "replace nodes with local data too, but never one with a claim")
	cmd.Flags().BoolVar(&request.DrainFirst, "drain-first", false, "remove each old node before its new one is made, for a host with no room for both")
	output := addOutputFlag(cmd)
	cmd.RunE = g.changing(func(cmd *cobra.Command, client *admin.Client, args []string) error {
		request.Group = strings.Join(args, "")
		rollout, err := client.Rollout(cmd.Context(), request)
		if err != nil {
			return err
		}
		if *wait {
			if left, err := client.WaitForRollout(cmd.Context(), rollout.GetReplacing(), progressTo(cmd)); err != nil {
				return carriesOn(err)
			} else if len(left) > 0 {
				return fmt.Errorf("the rollout has left %s; run it again to learn why", strings.Join(left, ", "))
			}
		}
		return output.printText(cmd, rollout, describeRollout(rollout, *wait))
	})
	return cmd
}

func describeRollout(rollout *adminpb.RolloutResponse, finished bool) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(rollout.GetSpared())) {
		fmt.Fprintf(&text, "%s stays as it is: %s.\n", name, rollout.GetSpared()[name])
	}
	nodes := fmt.Sprintf("%d nodes", len(rollout.GetReplacing()))
	if len(rollout.GetReplacing()) == 1 {
		nodes = "1 node"
	}
	switch {
	case len(rollout.GetReplacing())+len(rollout.GetSpared()) == 0:
		return "Every node matches the config that the provider runs with."
	case len(rollout.GetReplacing()) == 0:
		return text.String()
	case finished:
		return text.String() + "Replaced " + nodes + "."
	}
	return text.String() + "Replacing " + nodes + ". Follow it with `status --watch`."
}
