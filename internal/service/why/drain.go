package why

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/provider/marks"
)

// podsNamed is how many of a node's pods an answer names for one cause.
const podsNamed = 3

// blockers returns what keeps the node's pods from being evicted.
func (c *cluster) blockers(n *node, rule func(*pod) []reason) (reasons []reason) {
	perCause := map[string]int{}
	lastOf := map[string]reason{}
	for _, p := range n.pods {
		if p.Spec.NodeName != n.Name || !c.movable(p) {
			continue
		}
		for _, r := range rule(p) {
			if perCause[r.Cause]++; perCause[r.Cause] <= podsNamed {
				reasons, lastOf[r.Cause] = append(reasons, r), r
			}
		}
	}
	for cause, r := range lastOf {
		if more := perCause[cause] - podsNamed; more > 0 {
			r.Text += fmt.Sprintf(" (and the like for %d more)", more)
		}
	}
	return reasons
}

// blocks follows the autoscaler's rules for one pod.
func (c *cluster) blocks(p *pod) (reasons []reason) {
	const waive = "annotate the pod " + marks.SafeToEvict + "=true"
	a, owner := c.Autoscaler, metav1.GetControllerOfNoCopy(p)
	if replicas := c.replicasOf(owner); a.SparesCustom && replicas > 0 && replicas < a.MinReplicas {
		reasons = append(reasons, inferred(FewReplicas, "pod %s is one of %s, and --min-replica-count is %d", p, count(replicas, "replica"), a.MinReplicas).
			unless("run more replicas, or lower that flag"))
	}
	if p.Annotations[marks.SafeToEvict] == "true" {
		return append(reasons, c.overBudget(p)...)
	}
	if owner == nil {
		reasons = append(reasons, inferred(NoController, "pod %s has no controller to make it again", p).unless("delete the pod, or %s", waive))
	} else if a.SparesCustom && !slices.Contains([]string{"ReplicaSet", "ReplicationController", "StatefulSet", "Job"}, owner.Kind) {
		reasons = append(reasons, inferred(NoController, "pod %s belongs to a %s, which the autoscaler does not know", p, owner.Kind).
			unless("set --skip-nodes-with-custom-controller-pods=false, or %s", waive))
	}
	if a.SparesSystemPods && p.Namespace == metav1.NamespaceSystem && len(p.budgets) == 0 {
		age := c.Now.Sub(p.CreationTimestamp.Time)
		if age > a.SystemPodTimeout {
			return reasons // The autoscaler then asks no further.
		}
		r := inferred(SystemPod, "pod %s is in kube-system, and has no PodDisruptionBudget", p).unless("give the pod a PodDisruptionBudget, or %s", waive)
		if a.SystemPodTimeout != autoscaler.Never {
			r.Remedy += ", or wait " + span(a.SystemPodTimeout-age)
		}
		reasons = append(reasons, r)
	}
	if p.Annotations[marks.SafeToEvict] == "false" {
		reasons = append(reasons, inferred(Annotation, "pod %s is annotated %s=false", p, marks.SafeToEvict).unless("remove that annotation from the pod"))
	}
	for _, volume := range p.Spec.Volumes {
		if a.SparesLocal && marks.IsLocalStorage(p.Pod, volume) {
			reasons = append(reasons, inferred(LocalData, "pod %s has local data in its volume %s", p, volume.Name).
				unless("if the data may go, annotate the pod %s=%s", marks.SafeToEvictVolumes, volume.Name))
		}
	}
	return append(reasons, c.overBudget(p)...)
}

func (c *cluster) overBudget(p *pod) (reasons []reason) {
	for _, budget := range p.budgets {
		status, spenders := budget.Status, c.spent[budget]
		if int(status.DisruptionsAllowed) > len(spenders) {
			continue
		}
		detail := fmt.Sprintf("allows no eviction with %d healthy and %d needed", status.CurrentHealthy, status.DesiredHealthy)
		if status.DisruptionsAllowed > 0 {
			detail = "has no eviction left once " + spenders[0].Name + " has gone"
		}
		reasons = append(reasons, inferred(DisruptionBudget, "pod %s is held by PodDisruptionBudget %s, which %s", p, budget.Name, detail).
			unless("loosen PodDisruptionBudget %s/%s, or run more replicas", budget.Namespace, budget.Name))
	}
	return reasons
}

// replicasOf is 0 for a controller that --min-replica-count does not apply to.
func (c *cluster) replicasOf(owner *metav1.OwnerReference) int {
	if c.Autoscaler.MinReplicas == 0 || owner == nil || !strings.HasPrefix(owner.Kind, "Replica") {
		return 0
	}
	if c.replicas == nil {
		c.replicas = map[types.UID]int{}
		for _, p := range c.pods {
			if its := metav1.GetControllerOfNoCopy(p); its != nil && !marks.Finished(p.Pod) && p.DeletionTimestamp == nil {
				c.replicas[its.UID]++
			}
		}
	}
	return c.replicas[owner.UID]
}

// utilization compares the larger of the shares of CPU and of memory with the threshold.
func (c *cluster) utilization(n *node) []reason {
	var requested amounts
	offered, own := amountsOf(n.Status.Allocatable), n.group.options()
	for _, p := range n.pods {
		switch {
		case ptr.Deref(own.IgnoreDaemonSetsUtilization, c.Autoscaler.IgnoreDaemonSets) && p.ofDaemonSet(), c.Autoscaler.IgnoreMirrorPods && marks.Mirror(p.Pod):
			offered.add(p.needs, -1)
		case (p.Spec.NodeName == n.Name || p.Spec.NodeName == "") && !c.longTerminating(p):
			requested.add(p.needs, 1)
		}
	}
	name, used, of := corev1.ResourceMemory, requested.memory, offered.memory
	share := func(used, of int64) float64 { return float64(used) / float64(max(of, 1)) }
	if share(requested.milliCPU, offered.milliCPU) > share(used, of) {
		name, used, of = corev1.ResourceCPU, requested.milliCPU, offered.milliCPU
	}
	threshold := ptr.Deref(own.ScaleDownUtilizationThreshold, c.Autoscaler.Threshold)
	settings := "--scale-down-utilization-threshold or the group's autoscaling.scaleDownUtilizationThreshold"
	// On a node with GPUs, nothing else counts.
	if gpu := config.Resources(n.Status.Allocatable).GPU(); gpu != "" {
		name, used, of = gpu, requested.others[gpu], offered.others[gpu]
		threshold = ptr.Deref(own.ScaleDownGPUUtilizationThreshold, c.Autoscaler.GPUThreshold)
		settings = "--scale-down-gpu-utilization-threshold or the group's autoscaling.scaleDownGpuUtilizationThreshold"
	}
	if share(used, of) < threshold || share(used, of) == threshold && c.Autoscaler.Minor > 31 {
		return nil
	}
	return []reason{inferred(Utilization, "pods request %.3g%% of its %s (%s of %s), and the threshold is %.3g%%",
		100*share(used, of), name, format(name, used), format(name, of), 100*threshold).
		unless("lower the pods' requests, or raise %s", settings)}
}

// evacuate looks for other nodes for a node's pods. It leaves them there only if the autoscaler has chosen the node.
func (c *cluster) evacuate(n *node) (reasons []reason) {
	_, chosen := n.unneededSince()
	movable := slices.DeleteFunc(slices.Clone(n.pods), func(p *pod) bool { return !c.movable(p) })
	wasOpen := n.open
	n.open = false
	for _, p := range movable {
		p.moveTo(nil)
	}
	for _, p := range movable {
		home := c.findNode(p, false)
		if home == nil {
			reasons = []reason{inferred(NowhereToMove, "pod %s fits on no other node%s", p, c.refusals(p)).
				unless("make room for the pod elsewhere, or loosen what it asks of a node")}
			break
		}
		p.moveTo(home)
	}
	goes := chosen && len(reasons) == 0
	for _, p := range movable {
		if !goes {
			p.moveTo(n)
			continue
		}
		for _, budget := range p.budgets {
			c.spent[budget] = append(c.spent[budget], n)
		}
	}
	n.open = wasOpen && !goes
	return reasons
}

// movable is false for the pods that a drain leaves where they are.
func (c *cluster) movable(p *pod) bool {
	return !marks.Mirror(p.Pod) && !p.ofDaemonSet() && !c.longTerminating(p)
}

func (c *cluster) longTerminating(p *pod) bool {
	const slack = 30 * time.Second
	grace := time.Duration(ptr.Deref(p.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)) * time.Second
	return p.DeletionTimestamp != nil && c.Now.Sub(p.DeletionTimestamp.Time) > grace+slack
}

// refusals counts the nodes that refuse a pod, by the first cause of each.
func (c *cluster) refusals(p *pod) string {
	const byLabels, full = "labels or taints", "no room"
	counts, r := map[string]int{}, c.rulesOf(p)
	for _, n := range c.nodes {
		if n.open && !n.coming {
			counts[byLabels]++
		}
	}
	for _, n := range r.admitting {
		if !n.open || n.coming {
			continue
		}
		cause := full
		if n.free.holds(&p.needs) {
			cause = string(r.broken(n).cause())
		}
		counts[byLabels]--
		counts[cause]++
	}
	var parts []string
	for _, cause := range slices.Sorted(maps.Keys(counts)) {
		if counts[cause] > 0 {
			parts = append(parts, fmt.Sprintf("%s on %d", cause, counts[cause]))
		}
	}
	if len(parts) == 0 {
		return ", as no other that stays takes pods"
	}
	return " (" + strings.Join(parts, ", ") + ")"
}
