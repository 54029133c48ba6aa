package scenario

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"multipass-autoscaler/internal/tools/scenario/report"
)

// slowStep is when a step that is still under way gets a line of its own.
const slowStep = 3 * time.Second

func (r *runner) newResult() *report.Result {
	result := &report.Result{Name: r.scenario.name, File: r.scenario.file, Started: r.started, Real: []string{"the cluster at " + r.host}}
	for _, step := range r.scenario.steps {
		result.Steps = append(result.Steps, report.Step{Line: step.line, Text: step.text, Outcome: report.Skipped})
	}
	if r.isSandbox {
		result.Real = []string{"etcd", "the API server", "the scheduler", "the controller manager"}
		result.Simulated = []string{"the VMs and their kubelets", "the containers"}
	}
	if r.admin != nil {
		result.Real = append(result.Real, "the provider and its gRPC server")
	}
	if r.autoscalerRuns {
		result.Real = append(result.Real, "the cluster-autoscaler")
	} else if has[standIn](r.scenario) {
		result.Simulated = append(result.Simulated, "the autoscaler (none ran, so the scenario sent its calls)")
	}
	if r.nodes != nil {
		result.Simulated = append(result.Simulated, "the scenario's fake nodes")
	}
	return result
}

func (r *runner) runSteps(ctx context.Context) (*report.Result, error) {
	r.started = time.Now()
	result := r.newResult()
	if r.Timeline {
		stop := r.record(ctx, &result.Timeline)
		defer stop()
	}
	defer func() { result.Seconds = r.elapsed() }()
	for i, step := range r.scenario.steps {
		r.step = &result.Steps[i]
		if err := r.runStep(ctx, step.action); err != nil {
			return result, r.scenario.stepError(step, err)
		}
	}
	return result, nil
}

func (r *runner) runStep(ctx context.Context, action action) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	step := r.step
	step.Start = r.elapsed()
	done := make(chan error)
	go func() { done <- action.run(ctx, r) }()
	var err error
	select {
	case err = <-done:
	case <-time.After(slowStep):
		fmt.Fprintf(r.Progress, "%-14s %s\n", "...", step.Text)
		err = <-done
	}
	step.Outcome, step.Seconds = report.Passed, r.elapsed()-step.Start
	if err != nil {
		err = cmp.Or(ctx.Err(), err)
		step.Outcome, step.Note, step.Failure = report.Failed, "", err.Error()
	}
	fmt.Fprintf(r.Progress, "%-6s %6.1fs %s\n", step.Outcome, step.Seconds, step.Text)
	if step.Note != "" {
		fmt.Fprintf(r.Progress, "%-14s (%s)\n", "", step.Note)
	}
	return err
}

func (r *runner) elapsed() float64 { return time.Since(r.started).Seconds() }
