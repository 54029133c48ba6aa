package scenario

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/scenario/report"
	"multipass-autoscaler/internal/tools/scenario/variants"
)

// Plan says what to compare.
type Plan struct {
	Variants  []Variant
	Repeats   int
	Namespace string
	// Progress takes a line for each run.
	Progress io.Writer
	// Artifacts returns the directory for a run, or "". Save is given that with the run's result.
	Artifacts func(run string) (string, error)
	Save      func(dir string, result *report.Result) error
}

// Variant is a choice of settings, and the sandbox that has them.
type Variant struct {
	variants.Variant
	Sandbox sandbox.Options
}

// Compare runs the variants in turn, round after round, so that a busy spell of the machine hits them alike.
// It returns what it has if ctx ends or a sandbox does not start, unless that is nothing.
func (s *Scenario) Compare(ctx context.Context, plan Plan) (*report.Comparison, error) {
	if s.onlyFakeNodes() {
		return nil, fmt.Errorf("%s runs its pods only on fake nodes, so no setting would make a difference", s.file)
	}
	comparison := &report.Comparison{Name: s.name, File: s.file}
	for i, variant := range plan.Variants {
		hide := variant.Sandbox.Config.Source.Secrets.Hide
		// A program that cannot be had should not be news after many runs.
		program, err := sandbox.RequireAutoscaler(ctx, variant.Sandbox)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", hide(variant.Name), err)
		}
		plan.Variants[i].Name, plan.Variants[i].Sandbox.Autoscaler = hide(variant.Name), program
		settings := map[string]string{}
		for _, setting := range variant.Settings {
			settings[setting.Key] = hide(setting.Value)
		}
		comparison.Variants = append(comparison.Variants, &report.Variant{Name: hide(variant.Name), Settings: settings, Runs: []*report.Result{}})
	}
	err := s.runRounds(ctx, plan, comparison)
	if len(comparison.Variants[0].Runs) == 0 {
		return nil, err
	}
	comparison.Conclude()
	comparison.Notes = append(comparison.Notes, caveats(plan.Variants)...)
	return comparison, err
}

// caveats says where a setting does less, or costs more, than the measures show.
func caveats(all []Variant) (notes []string) {
	for _, variant := range all {
		for _, setting := range variant.Settings {
			if groups := variants.Overriding(variant.Sandbox.Config, setting.Key); len(groups) > 0 {
				notes = append(notes, fmt.Sprintf("These groups have their own value in place of %s: %s.", setting.Key, strings.Join(groups, ", ")))
			}
		}
		if slices.ContainsFunc(variant.Sandbox.Config.NodeGroups, func(g config.NodeGroup) bool { return g.Standby.Running+g.Standby.Suspended > 0 }) {
			notes = append(notes, "Running and suspended standby VMs shorten the waits, and are not in the node-hours or the cost.")
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(notes)))
}

func (s *Scenario) runRounds(ctx context.Context, plan Plan, into *report.Comparison) error {
	var failures []error
	for number := range plan.Repeats * len(plan.Variants) {
		round, i := number/len(plan.Variants)+1, number%len(plan.Variants)
		variant := plan.Variants[i]
		fmt.Fprintf(plan.Progress, "Run %d of %d: %s\n", number+1, plan.Repeats*len(plan.Variants), variant.Name)
		dir, err := plan.Artifacts(fmt.Sprintf("variant-%d-run-%d", i+1, round))
		if err != nil {
			return err
		}
		result, err := s.RunInSandbox(ctx, variant.Sandbox, Options{Namespace: plan.Namespace, Progress: io.Discard, Timeline: true, Artifacts: dir})
		if err == nil && result.Measures == nil {
			err = errors.New("it could not be measured")
			result.Passed, result.CleanupFailure = false, err.Error()
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("run %d of %s: %w", round, variant.Name, err))
		}
		if result == nil || ctx.Err() != nil {
			break
		}
		into.Variants[i].Runs = append(into.Variants[i].Runs, result)
		failures = append(failures, plan.Save(dir, result))
	}
	return joinProblems(failures)
}
