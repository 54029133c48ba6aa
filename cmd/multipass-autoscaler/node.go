package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

func newNodeCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "node", Short: "Stop, start, delete, adopt or look inside nodes"}
	cmd.AddCommand(newNodeStopCommand(g), newNodeStartCommand(g), newNodeDeleteCommand(g), newNodeAdoptCommand(g), newNodeShellCommand(g), newNodeLogsCommand(g))
	return cmd
}

func newNodeStopCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop NAME",
		Short: "Cordon a node and stop its VM",
		Long: `Cordon a node and stop its VM, without a drain.

The node keeps its disk and its place in the group, and the autoscaler leaves it alone.`,
		ValidArgsFunction: completeArgs(g.nodeNames(provider.Running)),
	}
	return g.changeNode(cmd, admin.Stopped, func(ctx context.Context, client *admin.Client, id string) error {
		_, err := client.StopNode(ctx, &adminpb.StopNodeRequest{Name: id})
		return err
	})
}

func newNodeStartCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "start NAME",
		Short:             "Start a stopped node and uncordon it",
		ValidArgsFunction: completeArgs(g.nodeNames(provider.Stopped)),
	}
	return g.changeNode(cmd, admin.Ready, func(ctx context.Context, client *admin.Client, id string) error {
		_, err := client.StartNode(ctx, &adminpb.StartNodeRequest{Name: id})
		return err
	})
}

func newNodeDeleteCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete NAME",
		Short: "Drain a node and delete it with its VM",
		Long: `Drain a node and delete it with its VM. Its local data, and pods that no controller owns, are lost.

The group shrinks by one. If that takes it below its min, a new node follows.`,
		ValidArgsFunction: completeArgs(g.nodeNames()),
	}
	force := cmd.Flags().Bool("force", false, "delete pods even where a PodDisruptionBudget forbids it")
	return g.changeNode(cmd, admin.Deleted, func(ctx context.Context, client *admin.Client, id string) error {
		_, err := client.DeleteNode(ctx, &adminpb.DeleteNodeRequest{Name: id, Force: *force})
		return err
	})
}

// changeNode completes a command that makes a request about one node and waits for the outcome.
func (g *globals) changeNode(cmd *cobra.Command, goal admin.Goal, request func(ctx context.Context, client *admin.Client, id string) error) *cobra.Command {
	output := addOutputFlag(cmd)
	cmd.Args = namedArgs("NAME")
	cmd.RunE = g.changing(func(cmd *cobra.Command, client *admin.Client, args []string) error {
		ctx := cmd.Context()
		node, err := client.FindNode(ctx, args[0])
		if err != nil {
			return err
		}
		if err := request(ctx, client, node.GetId()); err != nil {
			return err
		}
		if err := client.WaitForNode(ctx, node, goal, progressTo(cmd)); err != nil {
			return carriesOn(err)
		}
		result := map[string]any{"name": node.GetName(), "id": node.GetId(), "state": goal}
		return output.printLine(cmd, result, "Node %s is %s.", admin.NameOf(node), goal)
	})
	return cmd
}

func newNodeAdoptCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adopt",
		Short: "Take back the nodes of a store that was lost",
		Long: `Take back the nodes of a store that was lost.

Only VMs that the cluster's Nodes prove to be ours are taken; status lists them first.`,
		Args: namedArgs(),
	}
	output := addOutputFlag(cmd)
	cmd.RunE = g.changing(func(cmd *cobra.Command, client *admin.Client, _ []string) error {
		response, err := client.Adopt(cmd.Context(), &adminpb.AdoptRequest{})
		if err != nil {
			return err
		}
		if len(response.GetAdopted()) == 0 {
			return output.printLine(cmd, response, "There is no node to adopt.")
		}
		return output.printLine(cmd, response, "Adopted %s.", strings.Join(response.GetAdopted(), ", "))
	})
	return cmd
}
