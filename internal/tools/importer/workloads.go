package importer

import (
	"maps"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/labels"

	"multipass-autoscaler/internal/tools/importer/snapshot"
	"multipass-autoscaler/provider/marks"
)

// workload is a controller or a bare pod of the sandbox.
type workload struct {
	snapshot.Controller
	// elsewhere counts the replicas that run on nodes which are left out.
	elsewhere int32
	hpa       *autoscalingv2.HorizontalPodAutoscaler
	load      load
	// lostMetrics is set if the real HPA also goes by a metric that the sandbox lacks.
	lostMetrics bool
	// script holds the labels that end a Job's pods.
	script map[string]string
}

func (p *plan) findWorkloads() {
	if len(p.found.Pods) == 0 {
		p.guessed.state("No pods were found, so requests are those of the templates, without injected sidecars or defaults")
	}
	podsOf := snapshot.Set[[]*snapshot.Pod]{}
	for _, pod := range p.found.Pods.Sorted() {
		if pod.Node != "" && p.found.Nodes[nodeRef(pod.Node)] == nil && !pod.Ending {
			p.lost.add("Nodes that have pods but were not found; their pods need room on the others", pod.Node)
		}
		if owner := p.ownerOf(pod); !pod.Ending {
			podsOf[owner] = append(podsOf[owner], pod)
		}
	}
	for _, controller := range p.found.Controllers.Sorted() {
		p.names[controller.Ref] = true
		if !p.isRunByAnother(controller, podsOf) {
			p.addController(controller, podsOf[controller.Ref])
		}
	}
	for _, owner := range slices.SortedFunc(maps.Keys(podsOf), snapshot.Ref.Compare) {
		if p.found.Controllers[owner] == nil {
			p.addOrphans(owner, podsOf[owner])
		}
	}
}

// ownerOf looks past a ReplicaSet. A bare pod is its own owner.
func (p *plan) ownerOf(pod *snapshot.Pod) snapshot.Ref {
	owner := pod.Owner
	switch set := p.found.Controllers[owner]; {
	case pod.Mirror:
		return snapshot.Ref{Kind: kindStatic, Namespace: pod.Namespace, Name: strings.TrimSuffix(pod.Name, "-"+pod.Node)}
	case owner.Kind == "":
		return pod.Ref
	case owner.Kind == snapshot.KindPod: // As a Spark driver owns its executors.
		owner.Kind = kindOwningPod
	case owner.Kind != snapshot.KindReplicaSet:
	case set != nil && set.Owner.Kind != "":
		return set.Owner
	case set == nil:
		if name, hashed := marks.DeploymentOf(owner.Name, pod.Labels); hashed {
			owner.Kind, owner.Name = snapshot.KindDeployment, name
		}
	}
	return owner
}

func (p *plan) isRunByAnother(c *snapshot.Controller, podsOf snapshot.Set[[]*snapshot.Pod]) bool {
	if c.Kind != snapshot.KindReplicaSet {
		return false
	}
	return c.Replicas == 0 || p.found.Controllers[c.Owner] != nil || podsOf[c.Owner] != nil
}

func (p *plan) addController(c *snapshot.Controller, pods []*snapshot.Pod) {
	w := &workload{Controller: *c}
	if c.Kind == snapshot.KindJob {
		if c.Job.Ended || c.Job.Suspended {
			return
		}
		if running := max(int32(len(pods)), c.Job.Active); running > 0 {
			w.Replicas = running
		}
		w.Job.Completions = nil
	}
	if w.Kind != snapshot.KindDaemonSet {
		w.elsewhere = int32(len(pods) - len(p.onWorkers(pods)))
		w.Replicas = max(w.Replicas-w.elsewhere, 0)
	}
	p.learnFrom(p.onWorkers(pods), w)
	if p.admits(w) {
		p.workloads, p.workloadOf[c.Ref] = append(p.workloads, w), w
	}
}

// onWorkers keeps the pods that wait for a node too.
func (p *plan) onWorkers(pods []*snapshot.Pod) []*snapshot.Pod {
	return filter(pods, func(pod *snapshot.Pod) bool { return p.leftOut[nodeRef(pod.Node)] == nil })
}

// learnFrom takes the commonest form of a workload's pods, as admission may have changed them.
func (p *plan) learnFrom(pods []*snapshot.Pod, w *workload) {
	if len(pods) == 0 {
		return
	}
	forms := byTemplate(pods)
	commonest := slices.MaxFunc(forms, func(a, b []*snapshot.Pod) int { return len(a) - len(b) })
	if len(forms) > 1 {
		p.guessed.add("The pods of these workloads differ, and all are made like the commonest", w.String())
	}
	template := *commonest[0].Template
	if w.Kind == snapshot.KindDaemonSet { // Its controller has written over these two in each pod.
		template.Spec.Affinity, template.Spec.Tolerations = w.Template.Spec.Affinity, ownTolerations(template.Spec.Tolerations, w.Template)
	}
	template.Pinned = template.Pinned || w.Template.Pinned
	template.Lost = slices.Concat(template.Lost, w.Template.Lost)
	w.Template, w.Labels = &template, labels.Merge(sharedLabels(commonest), w.Labels)
}

func byTemplate(pods []*snapshot.Pod) [][]*snapshot.Pod {
	return partition(pods, func(pod *snapshot.Pod) string { return string(pod.Template.ID[:]) })
}

// sharedLabels leaves out those that a controller sets for itself.
func sharedLabels(pods []*snapshot.Pod) map[string]string {
	shared := snapshot.Only(pods[0].Labels, func(key string) bool { return !isSetByController(key) })
	for _, pod := range pods {
		keepShared(shared, pod.Labels)
	}
	return shared
}
