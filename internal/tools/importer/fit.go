package importer

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"multipass-autoscaler/internal/tools/importer/snapshot"
	"multipass-autoscaler/provider/marks"
)

const lostWithNodes = "Pods that run on the nodes that are left out"

// admits reports whether a workload has a place in the sandbox, and notes what it loses there.
func (p *plan) admits(w *workload) bool {
	if w.Kind == snapshot.KindDaemonSet && w.Template.Pinned {
		p.lost.add("DaemonSets that run only on hosts that they name, as they would take room on every node", w.String())
		return false
	}
	mayRunOn := nodeFilter(w.Template)
	fits := slices.ContainsFunc(p.groups(), func(g *group) bool { return mayRunOn(g.sandboxNode()) })
	if w.elsewhere > 0 {
		p.lost.add(lostWithNodes, w.String())
	}
	switch {
	case w.elsewhere > 0 && w.Replicas == 0:
		return false
	case fits:
	case slices.ContainsFunc(slices.Collect(maps.Values(p.leftOut)), mayRunOn):
		p.lost.add(lostWithNodes, w.String())
		return false
	case w.Kind != snapshot.KindDaemonSet && w.Replicas > 0:
		p.lost.add("A group that suits the node selectors and tolerations of these workloads; their pods stay Pending", w.String())
	}
	for _, what := range w.Template.Lost {
		p.lost.add(what, w.String())
	}
	return true
}

func nodeFilter(template *snapshot.Template) func(*corev1.Node) bool {
	affinity := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: template.Spec})
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	return func(node *corev1.Node) bool {
		matches, _ := affinity.Match(node) // The scheduler too takes a rule that is not valid for one that does not match.
		_, repelled := schedulinghelper.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, template.Spec.Tolerations, repels, true)
		return matches && !repelled
	}
}

// sandboxNode has the labels and taints that the group's nodes will have.
func (g *group) sandboxNode() *corev1.Node {
	if g.node == nil {
		typical := g.family.typical
		own := labels.Merge(snapshot.Only(typical.Labels, isSetBySandbox), labels.Set{marks.GroupLabel: g.name, corev1.LabelOSStable: "linux"})
		delete(own, marks.HostLabel) // The config that we write has no hosts.
		g.node = &corev1.Node{Labels: labels.Merge(commonLabels(g.nodes), own), Spec: typical.Spec}
	}
	return g.node
}

// ownTolerations leaves out those that the DaemonSet controller adds to each pod.
func ownTolerations(ofPod []corev1.Toleration, template *snapshot.Template) []corev1.Toleration {
	return filter(ofPod, func(t corev1.Toleration) bool {
		return !slices.Contains(stateTaints, t.Key) || slices.Contains(template.Spec.Tolerations, t)
	})
}
