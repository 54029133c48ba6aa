package scenario

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"multipass-autoscaler/internal/base/manifest"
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
	scenario  *Scenario
	target    *Target
	client    kubernetes.Interface
	objects   *manifest.Client
	namespace string
	started   time.Time
	progress  io.Writer

	owner          owner
	autoscalerRuns bool
	// fakeNodesOnly keeps the pods of a plain scheduling test off any real nodes.
	fakeNodesOnly bool

	// nodes is nil unless the scenario creates some.
	nodes       *fakeNodes
	createdPods map[string]int
	instances   map[string]instances
	made        map[types.UID]bool
	firstSizes  map[string]int
	faults      []*adminpb.Fault
	cleanups    []func(context.Context) error
}

// Run takes the steps in order up to the first that fails, and then removes what they created, even
// if ctx has ended. The result is nil only if no step could be tried.
func (s *Scenario) Run(ctx context.Context, target *Target, options Options) (*report.Result, error) {
	options.Progress = terminal.Plain(options.Progress)
	r, err := s.newRunner(target, options)
	if err != nil {
		return nil, err
	}
	if err := r.prepare(ctx); err != nil {
		return nil, errors.Join(err, r.cleanUp(ctx))
	}
	result := r.newResult()
	err = r.runSteps(ctx, result, options)
	fmt.Fprintln(options.Progress, "Cleaning up")
	if failure := r.cleanUp(ctx); failure != nil {
		result.CleanupFailure = failure.Error()
		err = errors.Join(err, failure)
	}
	result.Passed = err == nil
	return result, err
}

func (s *Scenario) newRunner(target *Target, options Options) (*runner, error) {
	client, err := kubernetes.NewForConfig(target.Access)
	if err != nil {
		return nil, err
	}
	objects, err := manifest.NewClient(target.Access)
	return &runner{
		scenario: s, target: target, client: client, objects: objects, namespace: options.Namespace, progress: options.Progress,
		owner: newScenarioOwner(), made: map[types.UID]bool{},
		fakeNodesOnly: has[createNodes](s) && !has[groupAction](s),
		createdPods:   map[string]int{}, instances: map[string]instances{}, firstSizes: map[string]int{},
	}, err
}

func (r *runner) prepare(ctx context.Context) error {
	var groups []string
	if r.target.Admin != nil {
		status, err := r.status(ctx)
		if err != nil {
			return err
		}
		for _, group := range status.Groups {
			groups = append(groups, group.Name)
		}
		r.autoscalerRuns = admin.AutoscalerRuns(status, time.Now())
	}
	if err := r.scenario.checkGroups(groups); err != nil {
		return err
	}
	if err := r.ensureNamespace(ctx); err != nil {
		return err
	}
	if has[createNodes](r.scenario) {
		var err error
		if r.nodes, err = startFakeNodes(ctx, r.client, r.owner); err != nil {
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
