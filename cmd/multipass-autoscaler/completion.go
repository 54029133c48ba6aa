package main

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/service/target"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/lifecycle"
)

// completeArgs offers, for each argument in turn, what the function in its place returns.
func completeArgs(choices ...func(*cobra.Command) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(choices) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return choices[len(args)](cmd), cobra.ShellCompDirectiveNoFileComp
	}
}

func (g *globals) groupNames(cmd *cobra.Command) []string {
	var names []string
	for _, group := range g.statusForCompletion(cmd).GetGroups() {
		names = append(names, group.GetName())
	}
	return names
}

// nodeNames offers the nodes in the given phases, or all if there is none.
func (g *globals) nodeNames(phases ...provider.Phase) func(*cobra.Command) []string {
	return func(cmd *cobra.Command) []string {
		var names []string
		for _, instance := range g.statusForCompletion(cmd).GetInstances() {
			if len(phases) == 0 || slices.Contains(phases, provider.Phase(instance.GetPhase())) {
				names = append(names, cobra.CompletionWithDesc(admin.NameOf(instance), instance.GetPhase()))
			}
		}
		return names
	}
}

func (g *globals) runningVMs(cmd *cobra.Command) []string {
	var names []string
	for _, machine := range g.statusForCompletion(cmd).GetMachines() {
		if machine.GetPower() == string(lifecycle.PowerRunning) {
			names = append(names, cobra.CompletionWithDesc(machine.GetName(), machine.GetRole()))
		}
	}
	return names
}

// statusForCompletion is nil after any failure: a shell has no place to show one, and must not hang.
func (g *globals) statusForCompletion(cmd *cobra.Command) *adminpb.StatusResponse {
	ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
	defer cancel()
	found, err := target.Find(ctx, g.flags, target.Use)
	if err != nil {
		return nil
	}
	client, err := server.Dial(ctx, found.Dir)
	if err != nil {
		return nil
	}
	defer client.Close()
	status, _ := client.Status(ctx, &adminpb.StatusRequest{})
	return status
}
