package scenario

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/golang/glog"

	"multipass-autoscaler/internal/base/terminal"
	"multipass-autoscaler/internal/tools/pace"
	"multipass-autoscaler/internal/tools/scenario/meter"
	"multipass-autoscaler/internal/tools/scenario/report"
)

// Options says how to run a scenario.
type Options struct {
	Namespace string
	// Progress takes a line for each step.
	Progress io.Writer
	// Timeline records what the HTML report draws.
	Timeline bool
	// StandIn lets the steps send the autoscaler's calls, where none runs.
	StandIn bool
	// Artifacts is a directory for logs, if any are wanted.
	Artifacts string
	// JournalDir is where `scenario clean` will look, if the run is killed. It is empty for a cluster that ends with the run.
	JournalDir string
}

// runner is the state of one run.
type runner struct {
	footprint
	Options
	scenario *Scenario
	// started and speed are those of the setup, and then of the steps. ended leaves out the checks after the last.
	started, ended time.Time
	prepared       time.Time
	speed          pace.Speed
	// step is the record of the step under way, whose action may leave a note there.
	step *report.Step

	autoscalerRuns bool
	// fakeNodesOnly keeps the pods of a plain scheduling test off any real nodes.
	fakeNodesOnly bool

	// nodes is nil unless the scenario creates some, and evictions unless it counts those.
	nodes     *fakeNodes
	evictions *evictions
	// meter is nil if nothing is measured or drawn.
	meter *meter.Meter
	// distortions lists the durations that the speed has changed by much.
	distortions []string
	// earlierEvents holds the versions of those that were there before the first step.
	earlierEvents map[string]bool
	// otherNamespaces holds those that objects keep.
	otherNamespaces map[string]bool
	// createdPods counts the pods of each class, deleted ones included.
	createdPods map[string]int
	// instances holds the copies of each manifest, by its path.
	instances map[string]instances
	// firstSizes holds the size of each group before a step first changed it.
	firstSizes map[string]int
	// mended holds when a step last cleared each group's faults.
	mended map[string]time.Time
	// preemptions holds the IDs of those that are to strike once.
	preemptions []int32
}

// Run takes the steps in order up to the first that fails, and then removes what they created, even
// if ctx has ended. The result is nil only if no step could be tried.
func (s *Scenario) Run(ctx context.Context, target *Target, options Options) (*report.Result, error) {
	options.Progress = terminal.Plain(options.Progress)
	start, err := target.begin(ctx, scenarioOwner(newID()), s.file, options.JournalDir, options.Progress)
	if err != nil {
		return nil, err
	}
	r := &runner{
		footprint: start, Options: options, scenario: s, prepared: time.Now(), fakeNodesOnly: s.onlyFakeNodes(),
		createdPods: map[string]int{}, instances: map[string]instances{}, firstSizes: map[string]int{}, mended: map[string]time.Time{},
	}
	ctx, stopWatches := context.WithCancel(ctx)
	defer stopWatches()
	if err := r.prepare(ctx); err != nil {
		return nil, errors.Join(err, r.cleanUp(ctx))
	}
	result, err := r.runSteps(ctx)
	err = errors.Join(err, r.saveEvidence(ctx))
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
	r.autoscalerRuns = status.GetAutoscalerRuns() || r.sandbox != nil && r.sandbox.Autoscaler() != ""
	if err := r.findOtherNamespaces(ctx); err != nil {
		return err
	}
	if err := r.checkSteps(ctx, status); err != nil {
		return err
	}
	if err := r.ensureNamespace(ctx); err != nil {
		return err
	}
	if has[createNodes](r.scenario) {
		if r.nodes, err = r.startFakeNodes(ctx, r.scenario.speed); err != nil {
			return err
		}
	}
	if has[assertEvictions](r.scenario) {
		if r.evictions, err = watchEvictions(ctx, r.client, r.Namespace); err != nil {
			return err
		}
	}
	if r.Timeline || r.measured() {
		if err := r.startMeter(ctx); err != nil {
			glog.Warningf("The report will have no timeline and no measures: %v", err)
		}
	}
	// Other scenarios need events only to explain a failure, which then says that it cannot read them.
	if err := r.noteEarlierEvents(ctx); err != nil && has[assertEvent](r.scenario) {
		return err
	}
	return r.journal.note(change{Pods: r.Namespace})
}

func (r *runner) cleanUp(ctx context.Context) error {
	if r.nodes != nil {
		// No heartbeat may be under way, or it could make a Lease after its Node is gone.
		r.nodes.fleet.Stop()
	}
	if r.endsWithRun {
		return nil
	}
	if len(r.journal.changes) > 0 {
		fmt.Fprintln(r.Progress, "Cleaning up")
	}
	return r.undo(ctx)
}
