package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"

	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider/marks"
)

// podAnswers gives pods that are alike one answer, which keeps that of thousands short and quick.
type podAnswers struct {
	*cluster
	answers []*adminpb.Answer
	byCase  map[answerKey]*adminpb.Answer
	// groupLines holds the prospects of each kind of pod, and homeless the kinds that have found no node.
	groupLines map[string][]reason
	homeless   map[string]bool
	events     map[types.UID]*corev1.Event
}

// answerKey is equal for pods that share an answer.
type answerKey struct {
	kind, general string
	home          *node
}

// explainPods places every waiting pod that it can, as each takes room from those after it.
func (c *cluster) explainPods(request *adminpb.WhyRequest) []*adminpb.Answer {
	a := podAnswers{cluster: c, byCase: map[answerKey]*adminpb.Answer{}, groupLines: map[string][]reason{}, homeless: map[string]bool{}, events: c.newestEvents()}
	asked := func(p *pod) bool {
		return request.GetKind() != NodeKind && cmp.Or(request.GetNamespace(), p.Namespace) == p.Namespace && cmp.Or(request.GetName(), p.Name) == p.Name
	}
	var waiting []*pod
	for _, p := range c.pods {
		if p.Spec.NodeName == "" && !marks.Finished(p.Pod) && p.DeletionTimestamp == nil {
			waiting = append(waiting, p)
		} else if request.GetName() != "" && asked(p) {
			answer := newAnswer(PodKind, p.String(), []reason{c.settled(p)})
			answer.Summary = answer.Reasons[0].Text
			return []*adminpb.Answer{answer}
		}
	}
	slices.SortStableFunc(waiting, func(p, q *pod) int {
		return cmp.Or(cmp.Compare(schedulinghelper.PodPriority(q.Pod), schedulinghelper.PodPriority(p.Pod)), p.CreationTimestamp.Compare(q.CreationTimestamp.Time))
	})
	for _, p := range waiting {
		kind, passedOver := kindOf(p), c.passedOver(p)
		var home *node
		if len(passedOver) == 0 && !a.homeless[kind] {
			home = c.findNode(p, true)
			a.homeless[kind] = home == nil
		}
		if asked(p) {
			a.add(p, kind, passedOver, home)
		}
		p.moveTo(home)
	}
	return a.answers
}

// kindOf is equal for pods that the scheduler cannot tell apart.
func kindOf(p *pod) string {
	identity := labels.Set(p.Labels).String()
	if owner := metav1.GetControllerOfNoCopy(p); owner != nil {
		identity = string(owner.UID)
	}
	spec := corev1.PodSpec{
		NodeSelector: p.Spec.NodeSelector, Tolerations: p.Spec.Tolerations, Affinity: p.Spec.Affinity,
		TopologySpreadConstraints: p.Spec.TopologySpreadConstraints, ResourceClaims: p.Spec.ResourceClaims,
		Containers: []corev1.Container{{Ports: hostPorts(p), Args: claimNames(p)}},
	}
	return fmt.Sprint(p.needs) + p.Namespace + "/" + identity + encode(&spec)
}

func (a *podAnswers) add(p *pod, kind string, general []reason, home *node) {
	key := answerKey{kind: kind, home: home}
	for _, r := range general {
		key.general += r.Text
	}
	if answer := a.byCase[key]; answer != nil {
		answer.Names = append(answer.Names, p.String())
		return
	}
	// Pods that were placed since have changed the prospects of one that is left over.
	linesKey := fmt.Sprint(home == nil) + kind
	if _, known := a.groupLines[linesKey]; !known {
		a.groupLines[linesKey] = a.prospects(p)
	}
	reasons := a.conclude(p, general, home, a.groupLines[linesKey])
	answer := newAnswer(PodKind, p.String(), reasons)
	answer.Summary, answer.Evidence = summarize(reasons), a.evidence(p)
	a.answers, a.byCase[key] = append(a.answers, answer), answer
}

// conclude puts first what decides the matter.
func (c *cluster) conclude(p *pod, general []reason, home *node, lines []reason) []reason {
	if p.ofDaemonSet() {
		return general
	}
	if home != nil && home.coming {
		coming := inferred(Coming, "a node is on its way: %s is %s", home.Name, home.step()).unless("wait; `status --watch` follows the node")
		coming.Group = home.group.Name
		return append([]reason{coming}, slices.DeleteFunc(slices.Clone(lines), func(r reason) bool { return r.Group == coming.Group })...)
	}
	if awaited, waits := c.storage.awaited(p); waits {
		return append(general, awaited)
	}
	if home != nil {
		general = append(general, inferred(Room, "node %s seems to have room for it, and then the autoscaler adds none", home.Name).
			unless("wait for the scheduler; if the pod stays, its cause is one that only the scheduler's message gives"))
	}
	general = append(general, c.halts()...)
	if len(general) == 0 && (len(lines) == 0 || slices.ContainsFunc(lines, func(r reason) bool { return r.is(Fits) })) {
		general = []reason{inferred(Unknown, "cannot tell: nothing that can be seen from here keeps the autoscaler from adding a node").
			unless("wait for its next scan, within %s; if no node comes, see its log", span(c.Autoscaler.ScanInterval))}
		if len(p.Spec.ResourceClaims) > 0 {
			general[0].Text = "cannot tell: the pod has resource claims, and no group can offer devices to those"
		}
	}
	return slices.Concat(general, lines)
}

// passedOver returns why the autoscaler does not look for a node for a pod at all.
func (c *cluster) passedOver(p *pod) (reasons []reason) {
	a := c.Autoscaler
	switch {
	case len(p.Spec.SchedulingGates) > 0:
		reasons = append(reasons, seen(Gated, "it waits at the scheduling gate %s", p.Spec.SchedulingGates[0].Name).unless("remove the pod's scheduling gates"))
	case p.ofDaemonSet():
		reasons = append(reasons, inferred(DaemonSetPod, "it belongs to a DaemonSet, so only its own node will do, and the autoscaler adds none for it").
			unless("make room on that node, or give the DaemonSet a higher priority class"))
	case p.Status.NominatedNodeName != "":
		reasons = append(reasons, seen(Preempting, "the scheduler is making room for it on %s", p.Status.NominatedNodeName).unless("wait for the preempted pods to end"))
	case marks.Refused(p.Pod) && marks.Refusal(p.Pod).Reason == corev1.PodReasonSchedulerError:
		reasons = append(reasons, seen(Unscheduled, "the scheduler has failed on it, and the autoscaler waits for its verdict").unless("mend what the scheduler's message names"))
	case !marks.Refused(p.Pod) && !slices.Contains(a.BypassedSchedulers, p.Spec.SchedulerName):
		reasons = append(reasons, inferred(Unscheduled, "the scheduler %s has not looked at it, and the autoscaler waits for that", p.Spec.SchedulerName).
			unless("run that scheduler, or correct the pod's schedulerName"))
	}
	if c.expendable(p) {
		reasons = append(reasons, inferred(LowPriority, "its priority of %d is below the %d from which the autoscaler adds nodes", *p.Spec.Priority, a.PriorityCutoff).
			unless("give the pod a higher priority class, or lower --expendable-pods-priority-cutoff"))
	}
	const delayAnnotation = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay"
	ownDelay, _ := time.ParseDuration(p.Annotations[delayAnnotation])
	if delay := max(a.NewPodDelay, ownDelay); delay > 0 && c.Now.Sub(p.CreationTimestamp.Time) < delay {
		reasons = append(reasons, inferred(TooNew, "the autoscaler leaves it alone until it is %s old, for %s more", span(delay), span(p.CreationTimestamp.Add(delay).Sub(c.Now))).
			unless("wait, or lower --new-pod-scale-up-delay and the pod's annotation %s", delayAnnotation))
	}
	return reasons
}

// settled is the answer for a pod that does not wait for a node.
func (c *cluster) settled(p *pod) reason {
	switch {
	case marks.Finished(p.Pod), p.Spec.NodeName == "":
		return seen(Ended, "it has ended, or is being deleted, and needs no node")
	case !slices.ContainsFunc(c.nodes, func(n *node) bool { return n.Name == p.Spec.NodeName }):
		return seen(HasNode, "it is bound to node %s, which does not exist", p.Spec.NodeName).unless("wait for Kubernetes to delete the pod, or delete it")
	}
	for _, container := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil {
			return seen(HasNode, "it has node %s, where its container %s waits: %s", p.Spec.NodeName, container.Name, strings.TrimSpace(waiting.Reason+" "+waiting.Message)).
				unless("see `kubectl describe pod -n %s %s`; the autoscaler has no part in this", p.Namespace, p.Name)
		}
	}
	return seen(HasNode, "it has node %s, and is %s", p.Spec.NodeName, p.Status.Phase)
}

// summarize gives the reason that comes nearest to a node.
func summarize(reasons []reason) string {
	if reasons[0].Group == "" {
		return reasons[0].short()
	}
	for _, r := range reasons {
		if len(reasons) == 1 || slices.ContainsFunc([]Cause{Coming, AtMax, OverBudget, Backoff, Unhealthy, TotalLimit}, r.is) {
			return "group " + r.Group + ": " + r.short()
		}
	}
	var causes []string
	for _, r := range reasons {
		causes = append(causes, r.Cause)
	}
	slices.Sort(causes)
	return "it fits no group: " + strings.Join(slices.Compact(causes), ", ") + " (inferred)"
}
