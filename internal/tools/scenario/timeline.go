package scenario

import (
	"cmp"
	"context"
	"time"

	"github.com/golang/glog"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/tools/scenario/report"
	"multipass-autoscaler/proto/adminpb"
)

// record fills a timeline until stop is called.
func (r *runner) record(ctx context.Context, timeline *report.Timeline) (stop func()) {
	recording, cancel := context.WithCancel(ctx)
	// An interrupted run still gets its last readings.
	reading, cancelReading := context.WithCancel(context.WithoutCancel(ctx))
	pods := map[string]*report.Series{string(corev1.PodPending): &timeline.Pending, string(corev1.PodRunning): &timeline.Running}
	nodes := map[string]*report.Series{ready: &timeline.Nodes}
	var recorders errgroup.Group
	recorders.Go(func() error { return r.recordCounts(reading, recording, podKind, pods) })
	recorders.Go(func() error { return r.recordCounts(reading, recording, nodeKind, nodes) })
	if r.admin != nil {
		recorders.Go(func() error { return r.recordMachines(reading, recording, timeline) })
	}
	return func() {
		cancel()
		defer cancelReading()
		defer time.AfterFunc(requestTimeout, cancelReading).Stop()
		if err := recorders.Wait(); err != nil {
			glog.Warningf("The report's timeline is incomplete: %v", err)
		}
	}
}

func (r *runner) recordCounts(ctx, recording context.Context, kind string, byState map[string]*report.Series) error {
	all := r.newTally(selection{kind: kind})
	_, err := all.until(ctx, recording, func() bool {
		for state, series := range byState {
			series.Add(r.elapsed(), all.count(state))
		}
		return false
	})
	return err
}

func (r *runner) recordMachines(ctx, recording context.Context, timeline *report.Timeline) error {
	machines := map[string]*report.Machine{}
	return r.followStatus(ctx, recording, func(status *adminpb.StatusResponse) bool {
		// Describing a machine anew takes this back for those that are still there.
		for _, machine := range machines {
			machine.Gone = cmp.Or(machine.Gone, r.elapsed())
		}
		for _, instance := range status.Instances {
			if machines[instance.Id] == nil {
				machines[instance.Id] = &report.Machine{}
				timeline.Machines = append(timeline.Machines, machines[instance.Id])
			}
			*machines[instance.Id] = r.describeMachine(instance)
		}
		return false
	})
}

func (r *runner) describeMachine(instance *adminpb.Instance) report.Machine {
	machine := report.Machine{Name: cmp.Or(instance.Name, instance.Group+" (no VM)")}
	for _, transition := range instance.History {
		machine.Phases = append(machine.Phases, report.Phase{Name: transition.Phase, Start: transition.Time.AsTime().Sub(r.started).Seconds()})
	}
	return machine
}
