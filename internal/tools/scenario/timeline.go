package scenario

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/golang/glog"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/tools/scenario/meter"
	"multipass-autoscaler/internal/tools/scenario/report"
	"multipass-autoscaler/proto/adminpb"
)

// measured reports whether the run is one of nodes that cost something.
func (r *runner) measured() bool { return r.admin != nil && !r.fakeNodesOnly }

func (r *runner) startMeter(ctx context.Context) (err error) {
	options := meter.Options{Namespace: r.Namespace, Hides: isGuard, Speed: r.scenario.speed, Counts: func(pod *corev1.Pod) bool {
		return pod.Namespace == r.Namespace || r.owner.labels(pod)
	}}
	if r.admin != nil || slices.Contains(slices.Collect(maps.Values(r.otherNamespaces)), true) {
		options.Namespace = metav1.NamespaceAll
	}
	r.meter, err = meter.Start(ctx, r.client, options)
	return err
}

// record fills in the result's timeline and measures, from now until conclude is called.
func (r *runner) record(ctx context.Context, result *report.Result) (conclude func()) {
	if r.meter == nil {
		return func() {}
	}
	r.meter.Begin(r.started)
	following, cancel := context.WithCancel(ctx)
	// An interrupted run still gets its last readings.
	reading, cancelReading := context.WithCancel(context.WithoutCancel(ctx))
	var machines errgroup.Group
	var before *adminpb.AutoscalerResponse
	if r.admin != nil {
		machines.Go(func() (err error) {
			before, err = r.admin.Autoscaler(reading, &adminpb.AutoscalerRequest{})
			return errors.Join(err, r.recordMachines(reading, following, &result.Timeline))
		})
	}
	return func() {
		cancel()
		defer cancelReading()
		defer time.AfterFunc(requestTimeout, cancelReading).Stop()
		if err := errors.Join(machines.Wait(), r.conclude(reading, result, before.GetLoops())); err != nil {
			result.Measures = nil
			glog.Warningf("The report's timeline is incomplete, and it has no measures: %v", err)
		}
	}
}

func (r *runner) conclude(ctx context.Context, result *report.Result, loopsBefore int64) error {
	var described *adminpb.AutoscalerResponse
	status, statusErr := r.status(ctx)
	if r.autoscalerRuns && statusErr == nil {
		described, statusErr = r.admin.Autoscaler(ctx, &adminpb.AutoscalerRequest{})
		result.Autoscaler = &report.Autoscaler{Release: described.GetRelease(), Flags: described.GetFlags()}
	}
	reading, err := r.meter.Reading()
	timeline := &result.Timeline
	timeline.Pending, timeline.Running, timeline.Nodes = reading.Pending, reading.Running, reading.Nodes
	timeline.Marks = r.decisionMarks(described.GetDecisions())
	for i, step := range r.scenario.steps {
		if _, isFault := step.action.(addFault); isFault && !step.setup && result.Steps[i].Outcome != report.Skipped {
			timeline.Marks = append(timeline.Marks, report.Mark{At: result.Steps[i].Start, Kind: report.Fault, Text: step.text})
		}
	}
	for _, machine := range timeline.Machines {
		// The status comes in batches, and so tells of it later.
		if gone := reading.Gone[machine.Name]; gone > 0 && gone < machine.Gone {
			machine.Gone = gone
		}
	}
	if r.measured() {
		result.Measures = measure(result, reading, status)
	}
	if r.speed.Hurried() {
		result.Pace = r.judgePace(result, reading, described, loopsBefore)
	}
	return cmp.Or(statusErr, err)
}

func (r *runner) recordMachines(ctx, following context.Context, timeline *report.Timeline) error {
	machines := map[string]*report.Machine{}
	return r.followStatus(ctx, following, func(status *adminpb.StatusResponse) bool {
		// Describing a machine anew takes this back for those that are still there.
		for _, machine := range machines {
			machine.Gone = cmp.Or(machine.Gone, r.elapsed())
		}
		for _, instance := range status.Instances {
			if machines[instance.Id] == nil {
				machines[instance.Id] = &report.Machine{Name: instance.Group + " (no VM)", Group: instance.Group}
				timeline.Machines = append(timeline.Machines, machines[instance.Id])
			}
			r.describeMachine(machines[instance.Id], instance)
		}
		return false
	})
}

func (r *runner) describeMachine(machine *report.Machine, instance *adminpb.Instance) {
	if instance.Name != "" {
		machine.Name, machine.HadVM = instance.Name, true
	}
	machine.Gone, machine.Phases = 0, machine.Phases[:0]
	for _, transition := range instance.History {
		machine.Phases = append(machine.Phases, report.Phase{Name: transition.Phase, Start: r.timeOf(transition.Time.AsTime())})
	}
}
