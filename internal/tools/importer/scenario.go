package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"multipass-autoscaler/internal/base/terminal"
	"multipass-autoscaler/internal/tools/importer/snapshot"
)

const settle = "wait until settled"

func (p *plan) render() (files, error) {
	config, err := p.renderConfig()
	if err != nil {
		return nil, err
	}
	if p.recording != nil {
		p.recording.scriptJobs()
	}
	out, b := files{configFile: config}, newBuilder(p)
	setup, err := b.setup(out)
	if err != nil {
		return nil, err
	}
	steps, examples := []string{"wait until 1h"}, p.examples()
	if p.recording != nil {
		if steps, err = b.recordedSteps(out); err != nil {
			return nil, err
		}
		examples = nil
	}
	p.noteJobs()

	// Every name in a step has been checked, so none needs quotes.
	var text strings.Builder
	for line := range strings.Lines("Made by `multipass-autoscaler import`.\n" + describeNotes(p.lost.list(), p.guessed.list())) {
		fmt.Fprintln(&text, strings.TrimSpace("# "+line))
	}
	fmt.Fprintf(&text, "name: Imported cluster\nconfig: %s\nsetup:\n- %s\nsteps:\n", configFile, strings.Join(setup, "\n- "))
	if examples != nil {
		fmt.Fprintf(&text, "# Add what is to happen, such as:\n# - %s\n", strings.Join(examples, "\n# - "))
	}
	fmt.Fprintf(&text, "- %s\n", strings.Join(steps, "\n- "))
	out[scenarioFile] = []byte(text.String())
	return out, nil
}

func (b *builder) setup(out files) (steps []string, err error) {
	for _, g := range b.groups() {
		steps = append(steps, fmt.Sprintf("scale group %s to %d", g.name, len(g.nodes)))
	}
	steps = append(steps, settle)
	choosy, others := b.inPackingOrder()
	for _, stage := range []struct {
		name    string
		objects []runtime.Object
	}{{"cluster", b.clusterObjects()}, {"constrained", b.objects(choosy)}, {"workloads", b.objects(others)}} {
		applies, err := out.addManifests(stage.name, stage.objects)
		if err != nil {
			return nil, err
		}
		if applies != nil {
			steps = append(append(steps, applies...), settle)
		}
	}
	var hpas []runtime.Object
	for _, w := range b.workloads {
		if w.hpa != nil {
			steps, hpas = append(steps, loadStep(w, w.load)), append(hpas, w.hpa)
		}
	}
	applies, err := out.addManifests("hpas", hpas)
	return append(steps, applies...), err
}

// inPackingOrder puts first the pods with the least choice, and then the largest, so that a full cluster packs again.
func (p *plan) inPackingOrder() (choosy, others []*workload) {
	sizes := map[*workload]float64{}
	for _, w := range p.workloads {
		requests := w.Template.Requests()
		// Most machines have 4 GiB for each core.
		sizes[w] = max(requests.Cpu().AsApproximateFloat64(), requests.Memory().AsApproximateFloat64()/(4<<30))
		switch {
		case w.Kind == snapshot.KindDaemonSet:
		case p.isChoosy(w):
			choosy = append(choosy, w)
		default:
			others = append(others, w)
		}
	}
	largestFirst := func(a, b *workload) int { return cmp.Compare(sizes[b], sizes[a]) }
	slices.SortStableFunc(choosy, largestFirst)
	slices.SortStableFunc(others, largestFirst)
	return choosy, others
}

// isChoosy is true if a node with room may still not do, for a reason other than its taints.
func (p *plan) isChoosy(w *workload) bool {
	spec := w.Template.Spec
	repels := spec.Affinity != nil && spec.Affinity.PodAntiAffinity != nil && spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil
	spreads := slices.ContainsFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.DoNotSchedule })
	hasPorts := slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return c.Ports != nil })
	spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	mayRunOn := nodeFilter(&snapshot.Template{Spec: spec})
	return repels || spreads || hasPorts || slices.ContainsFunc(p.groups(), func(g *group) bool { return !mayRunOn(g.sandboxNode()) })
}

// examples use the largest workloads.
func (p *plan) examples() []string {
	examples := []string{"wait until 10m"}
	largest := func(hasHPA bool) *workload {
		candidates := filter(p.workloads, func(w *workload) bool { return w.isScalable() && (w.hpa != nil) == hasHPA })
		return slices.MaxFunc(append(candidates, &workload{Replicas: -1}), func(a, b *workload) int { return cmp.Compare(a.Replicas, b.Replicas) })
	}
	if w := largest(true); w.Replicas > 0 {
		examples = append(examples, fmt.Sprintf("ramp load of %s to %s over 10m", w.inStep(), w.load.times(2)))
	}
	if w := largest(false); w.Replicas > 0 {
		examples = append(examples, scaleStep(w, 2*w.Replicas))
	}
	return append(examples, fmt.Sprintf("fault add %s capacity for 10m", p.groups()[0].name))
}

// inStep leaves out the default namespace, whose objects go into that of the run.
func (w *workload) inStep() string {
	name := strings.ToLower(w.Kind) + " " + w.Name
	if w.Namespace == metav1.NamespaceDefault {
		return name
	}
	return name + " in " + w.Namespace
}

func scaleStep(w *workload, replicas int32) string {
	return fmt.Sprintf("scale %s to %d", w.inStep(), replicas)
}

func loadStep(w *workload, l load) string { return fmt.Sprintf("set load of %s to %s", w.inStep(), l) }

// shortDuration writes whole seconds, as in 1h or 2m30s.
func shortDuration(d time.Duration) string { return terminal.Duration(d.Round(time.Second)) }
