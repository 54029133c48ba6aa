package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/tools/scenario"
)

func newScenarioHoldCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hold --nodes FILE",
		Short: "Keep a file's fake nodes up until interrupted",
		Long: `Keep a file's fake nodes up until interrupted, then fail their pods and delete them.

They run the pods of scenarios, and pods that have both a label and a toleration with the key
` + scenario.HeldKey + ` and no value.`,
		Args: namedArgs(),
	}
	nodesFile := cmd.Flags().String("nodes", "", "`FILE` of classes of fake nodes, each with a count")
	cmd.Flags().StringVar(&g.flags.Kubeconfig, "kubeconfig", "", "use the cluster of this `FILE`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *nodesFile == "" {
			return usageErrorf("missing --nodes")
		}
		held, err := scenario.LoadHeld(*nodesFile)
		if err != nil {
			return err
		}
		journals, err := scenario.JournalDir()
		if err != nil {
			return err
		}
		up := func(names []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "Holding %d fake nodes until Ctrl-C. A pod needs this to run on them:\n"+
				"  labels: {%s: \"\"}\n  tolerations: [{key: %[2]s, operator: Exists}]\n", len(names), scenario.HeldKey)
		}
		return g.withScenarioCluster(cmd, func(cluster *scenario.Target) error { return held.Hold(cmd.Context(), cluster, journals, up) })
	}
	return cmd
}
