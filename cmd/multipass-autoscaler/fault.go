package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

func newFaultCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "fault", Short: "Make a group run dry, slow or broken on purpose"}
	cmd.AddCommand(newFaultAddCommand(g), newFaultListCommand(g), newFaultClearCommand(g))
	return cmd
}

func newFaultAddCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add GROUP KIND",
		Short: "Make a group act like a cloud on a bad day",
		Long: `Make a group act like a cloud on a bad day. The kinds of fault are:

  capacity   new nodes fail as out of resources
  slow       new nodes take --delay longer
  join       new nodes fail to join
  preempt    a running node is lost, as a spot instance is; one with local data is spared

A fault lasts until --count or --for runs out, until it is cleared, or until the provider ends.
A node that it has delayed stays delayed.

With --notice, a preempted node is drained within its pods' disruption budgets, and is taken away
when it is empty or the notice runs out. Without, it is gone at once.`,
		Example: `  multipass-autoscaler fault add spot capacity --for 10m
  multipass-autoscaler fault add small slow --delay 90s --count 2
  multipass-autoscaler fault add spot preempt --notice 2m`,
		Args:              namedArgs("GROUP", "KIND"),
		ValidArgsFunction: completeArgs(g.groupNames, func(*cobra.Command) []string { return admin.FaultKinds() }),
	}
	var fault admin.Fault
	flags := cmd.Flags()
	flags.DurationVar(&fault.Delay, "delay", 0, "how much longer a slow node takes, such as 90s")
	flags.Int32Var(&fault.Count, "count", 0, "strike `N` nodes and end (default: no limit, or 1 for preempt)")
	flags.StringVar(&fault.Node, "node", "", "have preempt take the node `NAME` (default: the group's oldest)")
	flags.DurationVar(&fault.Notice, "notice", 0, "have preempt drain the node for up to this long first, such as 2m")
	flags.BoolVar(&fault.LoseData, "lose-data", false, "let preempt take nodes with local data too")
	flags.DurationVar(&fault.Lasts, "for", 0, "end after this long, such as 10m (default: no limit)")
	output := addOutputFlag(cmd)
	cmd.RunE = g.changing(func(cmd *cobra.Command, client *admin.Client, args []string) error {
		fault.Group, fault.Kind = args[0], args[1]
		// The provider checks the fault, but cannot tell a flag that is zero from one that was left out.
		if flags.Changed("for") && fault.Lasts <= 0 || flags.Changed("count") && fault.Count <= 0 {
			return usageErrorf("--count and --for must be above zero; leave them out for no limit")
		}
		if (fault.Kind == string(provider.FaultSlow)) != flags.Changed("delay") {
			return usageErrorf("the fault slow needs --delay, such as --delay 90s, and the others take none")
		}
		added, err := client.StartFault(cmd.Context(), fault)
		if err != nil {
			return err
		}
		return output.printText(cmd, added, admin.FaultTable([]*adminpb.Fault{added}, time.Now()))
	})
	return cmd
}

func newFaultListCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the faults in force", Args: namedArgs()}
	output := addOutputFlag(cmd)
	cmd.RunE = g.reading(func(cmd *cobra.Command, client *admin.Client, _ []string) error {
		response, err := client.ListFaults(cmd.Context(), &adminpb.ListFaultsRequest{})
		if err != nil {
			return err
		}
		return output.printText(cmd, response, cmp.Or(admin.FaultTable(response.GetFaults(), time.Now()), "No fault is in force."))
	})
	return cmd
}

func newFaultClearCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "clear [GROUP]",
		Short:             "End every fault, those of a group, or one",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeArgs(g.groupNames),
	}
	id := cmd.Flags().Int32("id", 0, "end only the fault with this `NUMBER` in the list")
	output := addOutputFlag(cmd)
	cmd.RunE = g.changing(func(cmd *cobra.Command, client *admin.Client, args []string) error {
		if cmd.Flags().Changed("id") && *id <= 0 {
			return usageErrorf("--id takes a number from `fault list`; leave it out to end every fault")
		}
		request := &adminpb.ClearFaultsRequest{Id: *id}
		if len(args) > 0 {
			request.Group = args[0]
		}
		response, err := client.ClearFaults(cmd.Context(), request)
		if status.Code(err) == codes.NotFound {
			return fmt.Errorf("%w; to clear a fault by its number, use --id", err)
		} else if err != nil {
			return err
		}
		return output.printLine(cmd, response, "Faults cleared: %d.", response.GetCleared())
	})
	return cmd
}
