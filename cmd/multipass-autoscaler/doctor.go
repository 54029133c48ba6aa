package main

import (
	"errors"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/target"
)

func newDoctorCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find what would keep a cluster from working on this host, and say how to fix it",
		Long: `Check Multipass, memory, disk and mounts, and any provider that runs. Then log in to a guest over SSH,
and try the package repositories and the registries from there. With several hosts it checks each, and the way
between their guests.

The guest is the control plane if that runs on the host. Otherwise doctor launches a small VM and deletes it again.`,
		Args: namedArgs(),
	}
	hostOnly := cmd.Flags().Bool("host-only", false, "leave out the checks that need a guest")
	output := addOutputFlag(cmd)
	cmd.RunE = g.withCluster(target.Apply, func(cmd *cobra.Command, cluster chosenCluster) error {
		findings := cluster.Doctor(cmd.Context(), !*hostOnly)
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		return errors.Join(output.print(cmd, findings, findings.Write), findings.Err())
	})
	return cmd
}
