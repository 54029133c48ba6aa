package scenario

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/golang/glog"
	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/tools/scenario/report"
	"multipass-autoscaler/proto/adminpb"
)

// record fills a timeline until stop is called.
func (r *runner) record(ctx context.Context, timeline *report.Timeline) (stop func()) {
	recording, cancel := context.WithCancel(ctx)
	// An interrupted run still gets its last readings.
	reading, cancelReading := context.WithCancel(context.WithoutCancel(ctx))
	var recorders sync.WaitGroup
	start := func(recorder func() error) {
		recorders.Go(func() {
			if err := recorder(); err != nil {
				glog.Warningf("The report's timeline is incomplete: %v", err)
			}
		})
	}
	start(func() error {
		return r.recordCounts(reading, recording, podKind, map[string]*report.Series{
			string(corev1.PodPending): &timeline.Pending, string(corev1.PodRunning): &timeline.Running,
		})
	})
	start(func() error {
		return r.recordCounts(reading, recording, nodeKind, map[string]*report.Series{ready: &timeline.Nodes})
	})
	if r.target.Admin != nil {
		start(func() error { return r.recordMachines(reading, recording, timeline) })
	}
	return func() {
		cancel()
		defer time.AfterFunc(requestTimeout, cancelReading).Stop()
		recorders.Wait()
		cancelReading()
	}
}

func (r *runner) recordCounts(ctx, recording context.Context, kind string, byState map[string]*report.Series) error {
	all := r.newTally(kind, inClass(""))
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
		present := map[string]bool{}
		for _, instance := range status.Instances {
			present[instance.Id] = true
			if machines[instance.Id] == nil {
				machines[instance.Id] = &report.Machine{}
				timeline.Machines = append(timeline.Machines, machines[instance.Id])
			}
			*machines[instance.Id] = r.describeMachine(instance)
		}
		for id, machine := range machines {
			if !present[id] && machine.Gone == 0 {
				machine.Gone = r.elapsed()
			}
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
