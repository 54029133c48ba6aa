package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/target"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/scenario"
)

// cleaned is the result of `scenario clean`.
type cleaned struct {
	Runs      []scenario.Leftover `json:"runs"`
	Sandboxes []string            `json:"sandboxes"`
}

func newScenarioCleanCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Undo the scenarios that were killed before they could clean up",
		Long: `Undo the scenarios that were killed on this config's cluster, as their own clean-up would have.

It also removes the files of throwaway sandboxes that have ended. A scenario that still runs is left alone.`,
		Args: namedArgs(),
	}
	cmd.Flags().StringVar(&g.flags.Kubeconfig, "kubeconfig", "", "clean the cluster of this `FILE`")
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		journals, err := scenario.JournalDir()
		if err != nil {
			return err
		}
		result := cleaned{Runs: []scenario.Leftover{}, Sandboxes: []string{}}
		clean := func(cluster *scenario.Target) error {
			runs, err := scenario.Clean(cmd.Context(), cluster, journals, cmd.ErrOrStderr())
			result.Runs = append(result.Runs, runs...)
			return err
		}
		if err = g.withScenarioCluster(cmd, clean); errors.Is(err, target.ErrNoCluster) {
			err = clean(nil)
		}
		removed, failure := sandbox.RemoveThrowawayDirs()
		result.Sandboxes = append(result.Sandboxes, removed...)
		if err = errors.Join(err, failure); err != nil && len(result.Runs)+len(result.Sandboxes) == 0 {
			return err
		}
		return errors.Join(err, output.print(cmd, result, result.write))
	}
	return cmd
}

func (c cleaned) write(w io.Writer) error {
	var text string
	for _, run := range c.Runs {
		if run.Undone {
			text += fmt.Sprintf("Undid the run of %s.\n", run.Scenario)
		} else {
			text += fmt.Sprintf("A run of %s on the cluster at %s is not undone. Pass that cluster's --config or --kubeconfig, or if it is gone, delete %s.\n",
				run.Scenario, run.Cluster, run.Journal)
		}
	}
	for _, dir := range c.Sandboxes {
		text += fmt.Sprintf("Removed %s.\n", dir)
	}
	if text == "" {
		text = "There is nothing to clean.\n"
	}
	_, err := io.WriteString(w, text)
	return err
}
