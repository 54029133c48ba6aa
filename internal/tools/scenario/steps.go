package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"multipass-autoscaler/internal/tools/scenario/report"
)

// slowStep is when a step that is still under way gets a line of its own.
const slowStep = 3 * time.Second

func (r *runner) newResult() *report.Result {
	result := &report.Result{Name: r.scenario.name, File: r.scenario.file, Started: r.started, Real: []string{"the cluster at " + r.access.Host}}
	for _, step := range r.scenario.steps {
		result.Steps = append(result.Steps, report.Step{Line: step.line, Text: step.text, Setup: step.setup, Outcome: report.Skipped})
	}
	if r.isSandbox {
		result.Real = []string{"etcd", "the API server", "the scheduler", "the controller manager"}
		result.Simulated = []string{"the VMs and their kubelets", "the containers"}
	}
	if r.admin != nil {
		result.Real = append(result.Real, "the provider and its gRPC server")
	}
	switch {
	case r.autoscalerRuns:
		result.Real = append(result.Real, "the cluster-autoscaler")
	case has[standIn](r.scenario):
		result.Simulated = append(result.Simulated, "the autoscaler (none ran, so the scenario sent its calls)")
	case r.admin != nil && !r.fakeNodesOnly:
		result.Warning = "No autoscaler was calling the provider, so no scaling decision was tested."
	}
	if r.nodes != nil {
		result.Simulated = append(result.Simulated, "the scenario's fake nodes")
	}
	return result
}

func (r *runner) runSteps(ctx context.Context) (*report.Result, error) {
	r.started = time.Now()
	result := r.newResult()
	first := slices.IndexFunc(r.scenario.steps, func(s step) bool { return !s.setup })
	if err := r.runBetween(ctx, result, 0, first); err != nil {
		return result, err
	}
	if r.sandbox != nil {
		if err := r.sandbox.Begin(ctx); err != nil {
			result.SetupFailure = err.Error()
			return result, err
		}
	}
	r.started, r.speed = time.Now(), r.scenario.speed
	result.Started = r.started
	conclude := r.record(ctx, result)
	err := r.runBetween(ctx, result, first, len(result.Steps))
	r.stopClock(ctx)
	result.Seconds = r.timeOf(r.ended)
	conclude()
	return result, err
}

// stopClock does so only once.
func (r *runner) stopClock(ctx context.Context) {
	if !r.ended.IsZero() {
		return
	}
	if r.ended = time.Now(); r.meter != nil {
		reading, cancel := uninterrupted(ctx)
		defer cancel()
		r.meter.End(reading, r.ended)
	}
}

func (r *runner) runBetween(ctx context.Context, result *report.Result, from, to int) error {
	for i := from; i < to; i++ {
		r.step = &result.Steps[i]
		if err := r.runStep(ctx, r.scenario.steps[i].action, i == len(result.Steps)-1); err != nil {
			return r.scenario.stepError(r.scenario.steps[i], err)
		}
	}
	return nil
}

func (r *runner) runStep(ctx context.Context, action action, last bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	step := r.step
	step.Start = r.elapsed()
	done := make(chan error)
	go func() { done <- r.act(ctx, action, last) }()
	var err error
	select {
	case err = <-done:
	case <-time.After(slowStep):
		fmt.Fprintf(r.Progress, "%-14s %s\n", "...", step.Text)
		err = <-done
	}
	step.Outcome, step.Seconds = report.Passed, r.timeOf(cmp.Or(r.ended, time.Now()))-step.Start
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		step.Outcome, step.Note, step.Failure = report.Failed, "", err.Error()
	}
	fmt.Fprintf(r.Progress, "%-6s %6.1fs %s\n", step.Outcome, step.Seconds, step.Text)
	if step.Note != "" {
		fmt.Fprintf(r.Progress, "%-14s (%s)\n", "", step.Note)
	}
	return err
}

func (r *runner) act(ctx context.Context, action action, last bool) error {
	err := action.run(ctx, r)
	if err != nil || last {
		r.stopClock(ctx)
	}
	if err == nil && last {
		err = r.checkPreemptions(ctx)
	}
	// That nothing has happened proves nothing, if the autoscaler has died meanwhile.
	if err == nil && last && r.autoscalerRuns && !r.fakeNodesOnly {
		err = r.awaitAutoscaler(ctx)
	}
	if failure, isUnmet := errors.AsType[unmet](err); isUnmet && ctx.Err() == nil {
		return r.explain(ctx, failure)
	}
	return err
}

func (r *runner) elapsed() float64 { return r.timeOf(time.Now()) }

// timeOf gives the scenario's time, in seconds.
func (r *runner) timeOf(at time.Time) float64 { return r.speed.Simulated(at.Sub(r.started)).Seconds() }
