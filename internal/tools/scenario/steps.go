package scenario

import (
	"context"
	"fmt"
	"io"
	"time"

	"multipass-autoscaler/internal/tools/scenario/report"
)

// slowStep is when a step that is still under way gets a line of its own.
const slowStep = 3 * time.Second

func (r *runner) newResult() *report.Result {
	result := &report.Result{Name: r.scenario.name, File: r.scenario.file, Real: []string{"the cluster at " + r.target.Access.Host}}
	for _, step := range r.scenario.steps {
		result.Steps = append(result.Steps, report.Step{Line: step.line, Text: step.text, Outcome: report.Skipped})
	}
	if r.target.isSandbox {
		result.Real = []string{"etcd", "the API server", "the scheduler", "the controller manager"}
		result.Simulated = []string{"the VMs and their kubelets", "the containers"}
	}
	if r.target.Admin != nil {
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

func (r *runner) runSteps(ctx context.Context, result *report.Result, options Options) error {
	r.started = time.Now()
	result.Started = r.started
	if options.Timeline {
		stop := r.record(ctx, &result.Timeline)
		defer stop()
	}
	defer func() { result.Seconds = r.elapsed() }()
	for i, step := range r.scenario.steps {
		if err := r.runStep(ctx, step, &result.Steps[i], options.Progress); err != nil {
			return r.scenario.stepError(step, err)
		}
	}
	return nil
}

func (r *runner) runStep(ctx context.Context, step step, outcome *report.Step, progress io.Writer) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var err error
	outcome.Start = r.elapsed()
	done := make(chan struct{})
	go func() {
		defer close(done)
		outcome.Note, err = step.action.run(ctx, r)
	}()
	select {
	case <-done:
	case <-time.After(slowStep):
		fmt.Fprintf(progress, "%-14s %s\n", "...", step.text)
		<-done
	}
	outcome.Outcome, outcome.Seconds = report.Passed, r.elapsed()-outcome.Start
	if err != nil {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		outcome.Outcome, outcome.Note, outcome.Failure = report.Failed, "", err.Error()
	}
	fmt.Fprintf(progress, "%-6s %6.1fs %s\n", outcome.Outcome, outcome.Seconds, step.text)
	if outcome.Note != "" {
		fmt.Fprintf(progress, "%-14s (%s)\n", "", outcome.Note)
	}
	return err
}

func (r *runner) elapsed() float64 { return time.Since(r.started).Seconds() }
