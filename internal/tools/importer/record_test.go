package importer

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"multipass-autoscaler/internal/tools/importer/dump"
	"multipass-autoscaler/internal/tools/importer/live"
	"multipass-autoscaler/internal/tools/importer/snapshot"
	"multipass-autoscaler/test/must"
)

// recorder gives a plan changes at chosen times.
type recorder struct {
	*plan
	t *testing.T
}

func snapshotOf(t *testing.T, documents ...string) *snapshot.Snapshot {
	found := snapshot.New()
	must.Succeed(t, dump.Read(t.Context(), strings.NewReader("---\n"+strings.Join(documents, "\n---\n")), found))
	return found
}

func newRecorder(t *testing.T, documents ...string) recorder {
	p, err := newPlan(snapshotOf(t, append(documents, node("n0", ""))...))
	must.Succeed(t, err)
	p.startRecording(io.Discard)
	return recorder{p, t}
}

func (r recorder) change(object string) (change live.Change) {
	found := snapshotOf(r.t, object)
	for _, c := range found.Controllers {
		change.Value = c
	}
	for _, hpa := range found.HPAs {
		change.Value = hpa
	}
	return change
}

func (r recorder) at(second int, object string) {
	r.observe(time.Duration(second)*time.Second, r.change(object))
}

func (r recorder) deleteAt(second int, object string) {
	change := r.change(object)
	change.Deleted = true
	r.observe(time.Duration(second)*time.Second, change)
}

func (r recorder) result() result {
	files, err := r.render()
	must.Succeed(r.t, err)
	out := &directory{path: r.t.TempDir()}
	must.Succeed(r.t, out.write(files))
	return readResult(r.t, r.report(out.path, files))
}

func deployment(name string, replicas int) string {
	return controller("Deployment", name, fmt.Sprint("replicas: ", replicas), app)
}

func TestChangesBecomeSteps(t *testing.T) {
	r := newRecorder(t, deployment("api", 2), deployment("web", 4), hpa("web", cpuTarget, cpuUse("4", "50m")))
	r.at(1, deployment("api", 2))
	r.at(90, deployment("api", 5))
	r.at(90, hpa("web", cpuTarget, cpuUse("4", "100m")))
	r.at(95, deployment("web", 8))
	r.at(100, hpa("web", cpuTarget, cpuUse("8", "51m")))
	r.at(120, deployment("new", 1))
	r.at(130, controller("Deployment", "new", "replicas: 3", "hostNetwork: true, nodeSelector: {a: b}, "+app))
	r.deleteAt(3600, deployment("web", 8))
	r.recording.length = 2 * time.Hour
	got := r.result()
	same(t, "steps", got.steps, []string{
		"wait until 1m30s", "scale deployment api in shop to 5", "set load of deployment web in shop to 400m cpu",
		"wait until 2m", "apply manifests/recorded/0001.yaml", "wait until 2m10s", "scale deployment new in shop to 3",
		"wait until 1h", "scale deployment web in shop to 0", "wait until 2h",
	})
	same(t, "new template", got.noted("pod templates"), []string{"shop/new"})
	if !strings.Contains(got.files["manifests/recorded/0001.yaml"], "replicas: 1") {
		t.Errorf("the new Deployment does not start at its first size: %s", got.files["manifests/recorded/0001.yaml"])
	}
}

func TestAnHPAThatLostAMetricFollowsTheRealOnesSize(t *testing.T) {
	const metrics = "{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}, " +
		"{type: External, external: {metric: {name: queue}, target: {type: Value, value: 5}}}"
	r := newRecorder(t, deployment("web", 4), hpa("web", metrics, cpuUse("4", "5m")))
	r.at(10, hpa("web", metrics, "desiredReplicas: 4, "+cpuUse("4", "6m")))
	r.at(20, hpa("web", metrics, "desiredReplicas: 8, "+cpuUse("4", "6m")))
	same(t, "steps", r.result().steps, []string{"wait until 20s", "set load of deployment web in shop to 400m cpu"})
}

func TestJobsEndAsTheRealOnesDid(t *testing.T) {
	job := func(name, end string) string {
		return strings.Replace(controller("Job", name, "", app), "spec: {", `status: {conditions: [{type: `+end+`, status: "True"}]}, spec: {`, 1)
	}
	r := newRecorder(t, job("early", "Running"), controller("Job", "queued", "suspend: true", app))
	r.at(10, job("again", "Running"))
	r.at(40, job("early", "Complete"))
	r.at(70, job("again", "Failed"))
	r.deleteAt(80, job("again", "Failed"))
	r.at(90, job("again", "Running"))
	r.at(95, job("queued", "Running"))
	r.deleteAt(100, job("queued", "Running"))
	got := r.result()
	for name, want := range map[string]map[string]string{
		"early": {"np.runDuration": "40s"}, "again": {"np.runDuration": "1m", "np.terminalPhase": "Failed"}, "again-2": nil, "queued": {"np.runDuration": "5s"},
	} {
		same(t, name, objectAs[batchv1.Job](t, got, "Job "+name).Spec.Template.Labels, want)
	}
}

func TestARecordingEndsBeforeItsScenarioIsTooLarge(t *testing.T) {
	r := newRecorder(t, deployment("api", 1))
	changes := []live.Change{r.change(deployment("api", 2)), r.change(deployment("api", 1))}
	for second := 0; r.observe(time.Duration(second)*time.Second, changes[second%2]); {
		second++
	}
	if r.result().noted("no more steps") == nil {
		t.Error("the end of the recording is not noted")
	}
}
