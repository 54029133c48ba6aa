package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/proto/adminpb"
)

func newScaleCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scale GROUP N",
		Short: "Set the number of nodes in a group",
		Long: `Set the number of nodes in a group, within its min and max.

A group shrinks by its emptiest nodes, and spares those with local data: an emptyDir, a hostPath, a local
volume, or a pod that no controller would make again. If it cannot, nothing changes until you name a node
with "node delete", or add --lose-data. Even that spares a node with the volume of a claim.
To choose among the nodes, it needs the API server.

A running autoscaler may undo the change: to keep nodes, raise the group's min in the config.`,
		Example: `  multipass-autoscaler scale small 3 --wait
  multipass-autoscaler scale small 0`,
		Args:              namedArgs("GROUP", "N"),
		ValidArgsFunction: completeArgs(g.groupNames),
	}
	wait := cmd.Flags().Bool("wait", false, "wait until new nodes are Ready and removed ones are gone; fail if a node does")
	request := &adminpb.ScaleRequest{}
	cmd.Flags().BoolVar(&request.LoseData, "lose-data", false, "take nodes with local data too")
	cmd.Flags().BoolVar(&request.OverrideBudgets, "override-budgets", false, "delete pods even where a PodDisruptionBudget forbids it")
	cmd.Flags().BoolVar(&request.Force, "force", false, "both --lose-data and --override-budgets")
	output := addOutputFlag(cmd)
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		size, err := strconv.ParseUint(args[1], 10, 31)
		if err != nil {
			return usageErrorf("N is the group's new size, a whole number such as 3, not %q", args[1])
		}
		request.Group, request.Size = args[0], new(int32(size))
		return nil
	}
	cmd.RunE = g.changing(func(cmd *cobra.Command, client *admin.Client, _ []string) error {
		return scale(cmd, client, request, *wait, output)
	})
	return cmd
}

func scale(cmd *cobra.Command, client *admin.Client, request *adminpb.ScaleRequest, wait bool, output *outputFormat) error {
	ctx, group := cmd.Context(), request.GetGroup()
	before, err := client.Status(ctx, &adminpb.StatusRequest{})
	if err != nil {
		return err
	}
	scaled, err := client.Scale(ctx, request)
	if err != nil {
		return err
	}
	if pods := scaled.GetLocalData(); len(pods) > 0 {
		cmd.PrintErrf("This goes with the nodes: the local data of %s\n", strings.Join(pods, ", "))
	}
	if note := admin.UndoNote(before, group, scaled); note != "" {
		cmd.PrintErrln("Note:", note)
	}
	if wait {
		if err := client.WaitForGroup(ctx, group, scaled.GetAdded(), progressTo(cmd)); err != nil {
			return carriesOn(err)
		}
	}
	return output.printText(cmd, scaled, describeScale(group, scaled, wait))
}

func describeScale(group string, scaled *adminpb.ScaleResponse, finished bool) string {
	switch {
	case scaled.GetFrom() == scaled.GetTo() && len(scaled.GetAdded())+len(scaled.GetRemoved()) == 0:
		return fmt.Sprintf("The size of %s is %d already.", group, scaled.GetTo())
	case finished:
		return fmt.Sprintf("Scaled %s from %d to %d.", group, scaled.GetFrom(), scaled.GetTo())
	}
	return fmt.Sprintf("Scaling %s from %d to %d. Follow it with `status --watch`.", group, scaled.GetFrom(), scaled.GetTo())
}
