package importer

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/tools/fakenode"
	"multipass-autoscaler/internal/tools/importer/snapshot"
)

// jobRun is a Job that ran during the recording.
type jobRun struct {
	workload *workload
	// underWay is set if it had started before the recording.
	underWay       bool
	started, ended time.Duration
	hasEnded       bool
	failed         bool
	// ran holds the time that each finished pod took, by its name.
	ran map[string]time.Duration
}

func (r *recording) addRun(ref snapshot.Ref, w *workload) *jobRun {
	run := &jobRun{workload: w, started: r.now, ran: map[string]time.Duration{}}
	r.jobs[ref], r.runs = run, append(r.runs, run)
	return run
}

func (p *plan) observeJob(job *snapshot.Controller, deleted bool) {
	r := p.recording
	run := r.jobs[job.Ref]
	if run == nil && !deleted && !job.Job.Ended && !job.Job.Suspended {
		if before := p.found.Controllers[job.Ref]; before != nil && before.Job.Suspended {
			delete(p.names, job.Ref)
		} else if before != nil {
			return // It was left out of the setup.
		}
		if w := p.appear(job); w != nil {
			run = r.addRun(job.Ref, w)
		}
	}
	if run != nil && !run.hasEnded && (deleted || job.Job.Ended || job.Job.Suspended) {
		run.hasEnded, run.ended, run.failed = true, r.now, job.Job.Failed
	}
	if deleted || job.Job.Suspended {
		delete(r.jobs, job.Ref)
		delete(p.found.Controllers, job.Ref)
	}
}

func (r *recording) observeJobPod(pod *snapshot.Pod) {
	run := r.jobs[pod.Owner]
	if run == nil || run.underWay {
		return
	}
	run.workload.Template = pod.Template // Admission may have changed it.
	if pod.Ran > 0 {
		if len(run.ran) == 0 {
			r.tell("a pod of " + run.workload.inStep() + " ran for " + shortDuration(pod.Ran))
		}
		run.ran[pod.Name] = pod.Ran
	}
}

// scriptJobs ends each Job's pods after the median of the times that the real ones took. Without any, it goes by the Job's end.
func (r *recording) scriptJobs() {
	for _, run := range r.runs {
		var runTime time.Duration
		switch times := slices.Sorted(maps.Values(run.ran)); {
		case len(times) > 0:
			runTime = times[len(times)/2]
		case run.hasEnded:
			runTime = max(run.ended-run.started, time.Second)
			run.workload.Job.Completions, run.workload.Job.BackoffLimit = run.oneRound(), new(int32(0))
		default:
			continue
		}
		run.workload.script = map[string]string{fakenode.RunDurationLabel: shortDuration(runTime)}
		if run.failed {
			run.workload.script[fakenode.TerminalPhaseLabel] = string(corev1.PodFailed)
		}
	}
}

// oneRound is the completions with which no pod follows another.
func (run *jobRun) oneRound() *int32 {
	if completions := run.workload.Job.Completions; completions != nil {
		return new(min(*completions, run.workload.Replicas))
	}
	return nil
}

func (p *plan) noteJobs() {
	for _, w := range p.allWorkloads() {
		if w.Kind == snapshot.KindJob && w.script == nil {
			p.guessed.add("These Jobs were not seen to end, so their pods run for good; give them the label "+fakenode.RunDurationLabel, w.String())
		}
	}
	if p.recording == nil {
		for _, ref := range p.found.CronJobs {
			p.lost.add("CronJobs; --watch records the Jobs that they start", ref.String())
		}
	}
}
