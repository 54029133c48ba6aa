package scenario

import (
	"fmt"
	"slices"
	"time"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/internal/tools/pace"
	"multipass-autoscaler/internal/tools/scenario/meter"
	"multipass-autoscaler/internal/tools/scenario/report"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func measure(result *report.Result, reading meter.Reading, status *adminpb.StatusResponse) *report.Measures {
	m := &report.Measures{
		CPUUtilization: reading.CPU, MemoryUtilization: reading.Memory, PeakNodes: reading.PeakNodes, Evictions: reading.Evictions,
		PodsThatWaited: len(reading.Waits), StillPending: reading.StillWaiting,
		PendingMedian: median(reading.Waits), PendingWorst: slices.Max(append(reading.Waits, 0)),
	}
	for _, machine := range result.Timeline.Machines {
		hours, group := billedSeconds(machine, result.Seconds)/time.Hour.Seconds(), admin.FindGroup(status, machine.Group)
		m.NodeHours += hours
		m.Cost += hours * group.GetPricePerHour()
		m.CostEstimated = m.CostEstimated || hours > 0 && group.GetPriceEstimated()
	}
	return m
}

// billedSeconds runs from the request until the node is gone, as a cloud charges for the boot too.
func billedSeconds(machine *report.Machine, runEnd float64) (seconds float64) {
	for i, phase := range machine.Phases {
		if machine.HadVM && phase.Name != string(provider.Stopped) && phase.Name != string(provider.Failed) {
			seconds += max(0, min(machine.End(i, runEnd), runEnd)-max(phase.Start, 0))
		}
	}
	return seconds
}

// decisionMarks joins the decisions about a group that follow closely on each other, as nodes go one call at a time.
func (r *runner) decisionMarks(decisions []*adminpb.Decision) (marks []report.Mark) {
	const joinedSeconds = 5
	type run struct{ index, nodes int }
	open := map[[2]string]*run{}
	for _, decision := range decisions {
		at, kind, nodes := r.timeOf(decision.Time.AsTime()), report.ScaleUp, int(decision.Delta)
		if at < 0 || decision.Time.AsTime().After(r.ended) {
			continue
		}
		verb := "adds"
		if nodes < 0 {
			kind, verb, nodes = report.ScaleDown, "removes", -nodes
		}
		key := [2]string{decision.Group, kind}
		if open[key] == nil || at-marks[open[key].index].At > joinedSeconds {
			open[key], marks = &run{index: len(marks)}, append(marks, report.Mark{At: at, Kind: kind})
		}
		open[key].nodes += nodes
		marks[open[key].index].Text = fmt.Sprintf("the autoscaler %s %d in group %s", verb, open[key].nodes, decision.Group)
	}
	return marks
}

// judgePace takes nil for a run with no autoscaler.
func (r *runner) judgePace(result *report.Result, reading meter.Reading, described *adminpb.AutoscalerResponse, loopsBefore int64) *report.Pace {
	p := &report.Pace{
		Speed: float64(r.speed), PodStart: median(reading.Starts), Steps: r.longestChange(result),
		Distortions: slices.Compact(slices.Sorted(slices.Values(r.distortions))),
	}
	if described != nil {
		settings := autoscaler.ReadSettings(described.Flags, autoscaler.NewestKnown)
		p.AutoscalerLoop = max(0, result.Seconds/float64(max(described.Loops-loopsBefore, 1))-settings.ScanInterval.Seconds())
		if distortion := r.speed.AgeDistortion(settings.NewPodDelay); distortion != "" {
			p.Distortions = append(p.Distortions, "The autoscaler's new-pod-scale-up-delay "+distortion+".")
		}
	}
	if drain := time.Duration(reading.LongestDrain * float64(time.Second)); r.speed.Real(drain) > pace.DrainPause {
		p.Distortions = append(p.Distortions, "A drain was drawn out, as the autoscaler waits in real time before it tries an eviction again.")
	}
	p.Judge()
	return p
}

// longestChange is the most time that steps have taken, one after another, without meaning to wait.
func (r *runner) longestChange(result *report.Result) (longest float64) {
	var sum float64
	for i, step := range r.scenario.steps {
		switch step.action.(type) {
		case setLoad, patchObject, applyManifest, createInstances, deleteInstances, createPods, deletePods, changePods, scaleGroup:
			if !step.setup {
				sum += result.Steps[i].Seconds
			}
		default:
			sum = 0
		}
		longest = max(longest, sum)
	}
	return longest
}
