package main

import (
	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/target"
)

func newLogsCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs",
		Short: "Print the log of the provider that up or start ran",
		Args:  namedArgs(),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing new lines")
	cmd.RunE = g.withCluster(target.Manage, func(cmd *cobra.Command, cluster chosenCluster) error {
		return cluster.Logs(cmd.Context(), cmd.OutOrStdout(), *follow)
	})
	return cmd
}
