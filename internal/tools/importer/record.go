package importer

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/tools/importer/live"
	"multipass-autoscaler/internal/tools/importer/snapshot"
)

const (
	// maxRecordedBytes leaves a quarter of a scenario's 4 MiB to its setup.
	maxRecordedBytes = 3 << 20
	// stepOverhead is at least what a step's dash, its wait, and a path take.
	stepOverhead = 64
	// loadNoise is half of what an HPA tolerates.
	loadNoise = 0.05
)

// recording is what has changed since the snapshot.
type recording struct {
	progress    io.Writer
	steps       []recordedStep
	bytes       int
	length, now time.Duration
	// latest is the state to which the steps so far have brought each workload.
	latest map[*workload]*state
	// seen holds each controller's first template.
	seen map[snapshot.Ref]snapshot.TemplateID
	jobs map[snapshot.Ref]*jobRun
	runs []*jobRun
}

// recordedStep is its text, unless it has a workload to apply.
type recordedStep struct {
	at      time.Duration
	text    string
	applies *workload
}

type state struct {
	replicas int32
	load     load
}

func (p *plan) record(ctx context.Context, cluster *live.Cluster, length time.Duration, progress io.Writer) {
	fmt.Fprintf(progress, "Recording changes for %s. Ctrl-C ends the recording and keeps it.\n", shortDuration(length))
	ctx, stop := context.WithTimeout(ctx, length)
	defer stop()
	p.startRecording(progress)
	start := time.Now()
	missed := cluster.Watch(ctx, func(change live.Change) {
		if !p.observe(time.Since(start), change) {
			stop()
		}
	})
	p.recording.length = min(time.Since(start), length)
	p.lost.add("Some changes, as a watch was refused or broke off", missed...)
}

func (p *plan) startRecording(progress io.Writer) {
	r := &recording{progress: progress, latest: map[*workload]*state{}, seen: map[snapshot.Ref]snapshot.TemplateID{}, jobs: map[snapshot.Ref]*jobRun{}}
	for _, c := range p.found.Controllers.Sorted() {
		r.seen[c.Ref] = c.Template.ID
		if w := p.workloadOf[c.Ref]; w != nil && c.Kind == snapshot.KindJob {
			r.addRun(c.Ref, w).underWay = true
		}
	}
	for _, w := range p.workloads {
		r.latest[w] = &state{replicas: w.Replicas, load: w.load}
	}
	p.recording = r
}

// observe reports whether there is room for more.
func (p *plan) observe(at time.Duration, change live.Change) bool {
	r := p.recording
	if r.bytes > maxRecordedBytes {
		p.lost.state("The changes after " + shortDuration(r.now) + ", as a scenario can hold no more steps")
		return false
	}
	r.now = at
	switch value := change.Value.(type) {
	case *snapshot.Pod:
		r.observeJobPod(value)
	case *autoscalingv2.HorizontalPodAutoscaler:
		p.observeHPA(value, change.Deleted)
	case *snapshot.Controller:
		if value.Kind == snapshot.KindJob {
			p.observeJob(value, change.Deleted)
		} else {
			p.observeController(value, change.Deleted)
		}
	}
	return true
}

func (r *recording) add(text string, applies *workload) {
	r.steps = append(r.steps, recordedStep{at: r.now, text: text, applies: applies})
	r.bytes += len(text) + stepOverhead
	r.tell(text)
}

func (r *recording) tell(what string) {
	fmt.Fprintf(r.progress, "%8s  %s\n", shortDuration(r.now), what)
}

func (p *plan) observeController(c *snapshot.Controller, deleted bool) {
	r, w := p.recording, p.workloadOf[c.Ref]
	first, known := r.seen[c.Ref]
	switch {
	case !known && !deleted:
		r.seen[c.Ref] = c.Template.ID
		if w = p.appear(c); w != nil {
			p.workloadOf[c.Ref], r.latest[w] = w, &state{replicas: w.Replicas}
		}
		return
	case w == nil:
		return
	case first != c.Template.ID:
		p.lost.add("Changes to pod templates during the recording", c.String())
	}
	if !w.isScalable() {
		if deleted {
			p.lost.add("The deletion of DaemonSets during the recording", c.String())
		}
		return
	}
	latest, replicas := r.latest[w], max(c.Replicas-w.elsewhere, 0)
	if w.Ready = c.Ready; deleted {
		replicas = 0
	}
	// An HPA leaves alone a workload that has no replicas.
	if byHand := w.hpa == nil || replicas == 0 || latest.replicas == 0; byHand && replicas != latest.replicas {
		r.add(scaleStep(w, replicas), nil)
	}
	latest.replicas = replicas
}

// appear returns nil if the workload has no place in the sandbox.
func (p *plan) appear(c *snapshot.Controller) *workload {
	w := &workload{Controller: *c}
	if !p.admits(w) {
		return nil
	}
	if p.names[w.Ref] { // A name can come back, as that of a Job that is run again.
		w.Ref = p.newRef(w.Kind, w.Namespace, w.Name)
	}
	p.names[w.Ref] = true
	p.recording.add("create "+w.inStep(), w)
	return w
}

func (p *plan) observeHPA(hpa *autoscalingv2.HorizontalPodAutoscaler, deleted bool) {
	w := p.workloadOf[snapshot.TargetOf(hpa)]
	if w == nil || w.hpa == nil || w.hpa.Name != hpa.Name {
		return
	}
	original := p.found.HPAs[snapshot.Ref{Kind: snapshot.KindHPA, Namespace: hpa.Namespace, Name: hpa.Name}]
	if deleted || hpa.Spec.String() != original.Spec.String() {
		p.lost.add("Changes to HPAs during the recording, other than in their load", hpa.Namespace+"/"+hpa.Name)
	}
	latest, measured := p.recording.latest[w], w.recordedLoad(hpa.Status)
	hasMoved := func(name corev1.ResourceName) bool {
		return math.Abs(measured[name]-latest.load[name]) > loadNoise*latest.load[name]
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(measured)), hasMoved) {
		latest.load = maps.Clone(latest.load)
		maps.Copy(latest.load, measured)
		p.recording.add(loadStep(w, latest.load), nil)
	}
}

// allWorkloads has those of the recording too.
func (p *plan) allWorkloads() []*workload {
	all := slices.Clone(p.workloads)
	if p.recording != nil {
		for _, step := range p.recording.steps {
			if step.applies != nil {
				all = append(all, step.applies)
			}
		}
	}
	return all
}

func (b *builder) recordedSteps(out files) (steps []string, err error) {
	clock, applied := "0s", 0
	waitUntil := func(at time.Duration) {
		if next := shortDuration(at); next != clock {
			steps, clock = append(steps, "wait until "+next), next
		}
	}
	for _, step := range b.recording.steps {
		waitUntil(step.at)
		if step.applies == nil {
			steps = append(steps, step.text)
			continue
		}
		applied++
		applies, err := out.addManifests(fmt.Sprintf("recorded/%04d", applied), b.objects([]*workload{step.applies}))
		if err != nil {
			return nil, err
		}
		steps = append(steps, applies...)
	}
	waitUntil(max(b.recording.length, b.recording.now, time.Second))
	return steps, nil
}
