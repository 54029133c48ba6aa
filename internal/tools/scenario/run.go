package scenario

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"multipass-autoscaler/internal/base/terminal"
	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/tools/scenario/report"
	"multipass-autoscaler/proto/adminpb"
)

const cleanupTimeout = 5 * time.Minute

// Options says how to run a scenario.
type Options struct {
	Namespace string
	// Progress takes a line for each step.
	Progress io.Writer
	// Timeline records what the HTML report draws.
	Timeline bool
}

// runner is the state of one run.
type runner struct {
	*Target
	Options
	scenario *Scenario
	owner    owner
	started  time.Time
	// step is the record of the step under way, whose action may leave a note there.
	step *report.Step

	autoscalerRuns bool
	// fakeNodesOnly keeps the pods of a plain scheduling test off any real nodes.
	fakeNodesOnly bool

	// nodes is nil unless the scenario creates some.
	nodes *fakeNodes
	// createdPods counts the pods of each class, deleted ones included.
	createdPods map[string]int
	// instances holds the copies of each manifest, by its path.
	instances map[string]instances
	// made holds every object that createObject has made.
	made map[types.UID]bool
	// firstSizes holds the size of each group before a step first changed it.
	firstSizes map[string]int
	faults     []*adminpb.Fault
	cleanups   []func(context.Context) error
}

// Run takes the steps in order up to the first that fails, and then removes what they created, even
// if ctx has ended. The result is nil only if no step could be tried.
func (s *Scenario) Run(ctx context.Context, target *Target, options Options) (*report.Result, error) {
	options.Progress = terminal.Plain(options.Progress)
	r := &runner{
		Target: target, Options: options, scenario: s, owner: newScenarioOwner(),
		fakeNodesOnly: has[createNodes](s) && !has[groupAction](s),
		createdPods:   map[string]int{}, instances: map[string]instances{}, made: map[types.UID]bool{}, firstSizes: map[string]int{},
	}
	if err := r.prepare(ctx); err != nil {
		return nil, errors.Join(err, r.cleanUp(ctx))
	}
	result, err := r.runSteps(ctx)
	fmt.Fprintln(r.Progress, "Cleaning up")
	if failure := r.cleanUp(ctx); failure != nil {
		result.CleanupFailure = failure.Error()
		err = errors.Join(err, failure)
	}
	result.Passed = err == nil
	return result, err
}

func (r *runner) prepare(ctx context.Context) error {
	status, err := r.status(ctx)
	if err != nil {
		return err
	}
	r.autoscalerRuns = admin.AutoscalerRuns(status, time.Now())
	if err := r.scenario.checkGroups(status); err != nil {
		return err
	}
	if err := r.ensureNamespace(ctx); err != nil {
		return err
	}
	if has[createNodes](r.scenario) {
		r.nodes, err = startFakeNodes(ctx, r.client, r.owner)
		if err != nil {
			return err
		}
		r.onCleanup(r.nodes.close)
	}
	r.onCleanup(r.sweepPods)
	r.onCleanup(func(ctx context.Context) error { return r.clearFaults(ctx, "") })
	return nil
}

func (r *runner) onCleanup(undo func(context.Context) error) { r.cleanups = append(r.cleanups, undo) }

// cleanUp undoes the newest change first, and goes on after a failure.
func (r *runner) cleanUp(ctx context.Context) error {
	var failures []error
	for _, undo := range slices.Backward(r.cleanups) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		failures = append(failures, undo(ctx))
		cancel()
	}
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("cleaning up: %w", err)
	}
	return nil
}
