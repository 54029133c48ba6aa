package importer

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/tools/importer/snapshot"
	"multipass-autoscaler/provider/marks"
)

const (
	// kindStatic owns the static pods that have one name on every node.
	kindStatic = "static pod"
	// kindOwningPod tells the pods that a pod has made from that pod itself.
	kindOwningPod = "owning pod"
	// standInLabel selects the pods of a controller that the real cluster does not have.
	standInLabel = config.ReservedPrefix + "stand-in"
)

// addOrphans is for pods whose controller was not found, or that have none.
func (p *plan) addOrphans(owner snapshot.Ref, all []*snapshot.Pod) {
	pods := p.onWorkers(all)
	if len(pods) < len(all) && owner.Kind != snapshot.KindDaemonSet {
		p.lost.add(lostWithNodes, owner.String())
	}
	switch {
	case len(pods) == 0:
	case owner.Kind == snapshot.KindPod:
		p.addController(&snapshot.Controller{Ref: owner, Replicas: 1, Labels: pods[0].Labels, Template: pods[0].Template}, nil)
	case owner.Kind == kindStatic || owner.Kind == snapshot.KindDaemonSet:
		p.addPerNode(owner, pods)
	default:
		forms := byTemplate(pods)
		for _, like := range forms {
			w := p.standIn(snapshot.KindDeployment, owner, like)
			p.guessed.add("Pods of controllers that are unknown or were not found run as Deployments", owner.Kind+" "+owner.String())
			p.pinIfCustom(w, like[0].Owner.Kind)
			if !p.admits(w) {
				continue
			}
			if p.workloads = append(p.workloads, w); len(forms) == 1 {
				p.workloadOf[owner] = w
			}
		}
	}
}

func (p *plan) standIn(kind string, owner snapshot.Ref, pods []*snapshot.Pod) *workload {
	ref := p.newRef(kind, owner.Namespace, owner.Name)
	own, template := labels.Set{standInLabel: ref.Name}, *pods[0].Template
	return &workload{
		Ref: ref, Replicas: int32(len(pods)), Selector: &metav1.LabelSelector{MatchLabels: own},
		Labels: labels.Merge(sharedLabels(pods), own), Template: &template,
	}
}

// pinIfCustom keeps the autoscaler from evicting a stand-in's pods, if it would not evict the real ones.
func (p *plan) pinIfCustom(w *workload, ownerKind string) {
	replicating := []string{snapshot.KindReplicaSet, snapshot.KindReplicationController, snapshot.KindStatefulSet, snapshot.KindJob}
	kind, _, _ := strings.Cut(ownerKind, ".") // The autoscaler goes by the kind, whatever its API group.
	if slices.Contains(replicating, kind) || w.Template.Annotations[marks.SafeToEvict] != "" || !p.autoscaler.settings().SparesCustom {
		return
	}
	w.Template.Annotations = labels.Merge(w.Template.Annotations, labels.Set{marks.SafeToEvict: "false"})
	p.guessed.add("These stand-ins are marked as not safe to evict, as pods of a custom controller keep their node", w.String())
}

// addPerNode makes a DaemonSet for the groups in which at least half of the nodes have such a pod.
func (p *plan) addPerNode(owner snapshot.Ref, pods []*snapshot.Pod) {
	podsIn := map[*group]int{}
	for _, pod := range pods {
		podsIn[p.groupOf[pod.Node]]++
	}
	var names []string
	for _, g := range p.groups() {
		if 2*podsIn[g] >= len(g.nodes) {
			names = append(names, g.name)
		} else if podsIn[g] > 0 {
			p.lost.add("Static pods, and pods of DaemonSets that were not found, where few of a group's nodes have them", owner.String())
		}
	}
	if names == nil {
		return
	}
	w := p.standIn(snapshot.KindDaemonSet, owner, pods)
	inGroups := corev1.NodeSelectorRequirement{Key: marks.GroupLabel, Operator: corev1.NodeSelectorOpIn, Values: names}
	w.Template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	w.Template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inGroups}}},
		},
	}}
	p.guessed.add("Static pods, and pods of DaemonSets that were not found, run as DaemonSets in the groups that have them", owner.String())
	p.workloads = append(p.workloads, w)
}
