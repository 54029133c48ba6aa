package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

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
  preempt    a running node is lost without a drain, as a spot instance is; one with local data is spared

A fault lasts until --count or --for runs out, until it is cleared, or until the provider ends.
A node that it has delayed stays delayed.`,
		Example: `  multipass-autoscaler fault add spot capacity --for 10m
  multipass-autoscaler fault add small slow --delay 90s --count 2`,
		Args:              namedArgs("GROUP", "KIND"),
		ValidArgsFunction: completeArgs(g.groupNames, faultKinds),
	}
	delay := cmd.Flags().Duration("delay", 0, "how much longer a slow node takes, such as 90s")
	count := cmd.Flags().Int32("count", 0, "strike `N` nodes and end (default: no limit, or 1 for preempt)")
	loseData := cmd.Flags().Bool("lose-data", false, "let preempt take nodes with local data too")
	lifetime := cmd.Flags().Duration("for", 0, "end after this long, such as 10m (default: no limit)")
	output := addOutputFlag(cmd)
	cmd.RunE = g.changing(func(cmd *cobra.Command, client *admin.Client, args []string) error {
		if cmd.Flags().Changed("for") && *lifetime <= 0 || cmd.Flags().Changed("count") && *count <= 0 {
			return usageErrorf("--count and --for must be above zero; leave them out for no limit")
		}
		if (args[1] == string(provider.FaultSlow)) != cmd.Flags().Changed("delay") {
			return usageErrorf("the fault slow needs --delay, such as --delay 90s, and the others take none")
		}
		fault := &adminpb.Fault{Group: args[0], Kind: args[1], Count: *count, Delay: durationpb.New(*delay), LoseData: *loseData}
		if *lifetime > 0 {
			fault.Until = timestamppb.New(time.Now().Add(*lifetime))
		}
		response, err := client.AddFault(cmd.Context(), &adminpb.AddFaultRequest{Fault: fault})
		if err != nil {
			return err
		}
		return printFaults(cmd, output, response.GetFault(), response.GetFault())
	})
	return cmd
}

func faultKinds(*cobra.Command) []string {
	return []string{string(provider.FaultCapacity), string(provider.FaultSlow), string(provider.FaultJoin), string(provider.FaultPreempt)}
}

func newFaultListCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the faults in force", Args: namedArgs()}
	output := addOutputFlag(cmd)
	cmd.RunE = g.reading(func(cmd *cobra.Command, client *admin.Client, _ []string) error {
		response, err := client.ListFaults(cmd.Context(), &adminpb.ListFaultsRequest{})
		if err != nil {
			return err
		}
		if len(response.GetFaults()) == 0 {
			return output.printLine(cmd, response, "No fault is in force.")
		}
		return printFaults(cmd, output, response, response.GetFaults()...)
	})
	return cmd
}

func printFaults(cmd *cobra.Command, output *outputFormat, value any, faults ...*adminpb.Fault) error {
	return output.print(cmd, value, func(w io.Writer) error {
		_, err := io.WriteString(w, admin.FaultTable(faults, time.Now()))
		return err
	})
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
