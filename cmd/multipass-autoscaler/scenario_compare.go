package main

import (
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/base/terminal"
	"multipass-autoscaler/internal/tools/scenario"
	"multipass-autoscaler/internal/tools/scenario/variants"
)

const maxRepeats = 100

// scenarioCompare holds the flags of `scenario compare`.
type scenarioCompare struct {
	scenarioFlags
	vary    []string
	repeats int
}

func newScenarioCompareCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare FILE --vary KEY=A,B,...",
		Short: "Run one scenario under several settings, and compare the results",
		Long: `Run one scenario under several settings, each time in a throwaway sandbox, and compare the results.
A KEY is a flag of the autoscaler, a key of the config, or CLUSTER_AUTOSCALER for programs of your own.
The others are held against the first value. With --vary more than once, every combination runs.`,
		Example: `  multipass-autoscaler scenario compare prod/scenario.yaml --speed 30 --vary scale-down-utilization-threshold=0.5,0.7
  multipass-autoscaler scenario compare burst.yaml --vary autoscaler.version=1.33,1.34 --report versions.html`,
		Args: namedArgs("FILE"),
	}
	c := &scenarioCompare{}
	c.add(cmd)
	cmd.Flags().StringArrayVar(&c.vary, "vary", nil, "run with each of a key's values: `KEY=A,B,...`")
	cmd.Flags().IntVar(&c.repeats, "repeat", 3, "run each variant `N` times, to tell a difference from noise")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		choices, err := variants.Vary(c.vary)
		switch {
		case err != nil:
			return usageErrorf("%v", err)
		case len(c.vary) == 0:
			return usageErrorf("say what to compare, as in --vary scale-down-utilization-threshold=0.5,0.7")
		case c.repeats < 1 || c.repeats > maxRepeats:
			return usageErrorf("--repeat takes a number from 1 to %d", maxRepeats)
		}
		return c.execute(cmd, g, args[0], choices)
	}
	return cmd
}

func (c *scenarioCompare) execute(cmd *cobra.Command, g *globals, file string, choices []variants.Variant) error {
	common, err := c.check()
	if err != nil {
		return err
	}
	script, err := c.load(file)
	if err != nil {
		return err
	}
	progress := terminal.Plain(cmd.ErrOrStderr())
	plan := scenario.Plan{Repeats: c.repeats, Namespace: c.namespace, Progress: progress, Artifacts: c.artifactsOf, Save: saveArtifacts}
	for _, choice := range choices {
		box, err := g.forScenario(script).scenarioSandbox(cmd, slices.Concat(common, choice.Settings))
		if err != nil {
			return err
		}
		plan.Variants = append(plan.Variants, scenario.Variant{Variant: choice, Sandbox: box})
	}
	comparison, err := script.Compare(cmd.Context(), plan)
	if comparison == nil {
		return err
	}
	if c.artifacts != "" {
		asJSON := func(w io.Writer) error { return writeJSON(w, comparison, "  ") }
		err = errors.Join(err, save(progress, filepath.Join(c.artifacts, "comparison.html"), comparison.WriteHTML), save(progress, filepath.Join(c.artifacts, "comparison.json"), asJSON))
	}
	return errors.Join(err, save(progress, c.report, comparison.WriteHTML), c.output.print(cmd, comparison, comparison.WriteText))
}
