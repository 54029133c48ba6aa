package scenario

import (
	"context"
	"fmt"
	"io"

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
	comparison := &report.Comparison{Name: s.name, File: s.file}
	for i, variant := range plan.Variants {
		// A program that cannot be had should not be news after many runs.
		program, err := sandbox.RequireAutoscaler(ctx, variant.Sandbox)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", variant.Name, err)
		}
		plan.Variants[i].Sandbox.Autoscaler = program
		settings := map[string]string{}
		for _, setting := range variant.Settings {
			settings[setting.Key] = setting.Value
		}
		comparison.Variants = append(comparison.Variants, &report.Variant{Name: variant.Name, Settings: settings, Runs: []*report.Result{}})
	}
	if s.onlyFakeNodes() {
		return nil, fmt.Errorf("%s runs its pods only on fake nodes, so no setting would make a difference", s.file)
	}
	err := s.runRounds(ctx, plan, comparison)
	if len(comparison.Variants[0].Runs) == 0 {
		return nil, err
	}
	comparison.Conclude()
	return comparison, err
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
