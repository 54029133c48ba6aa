package scenario

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/kubectl/pkg/util/podutils"

	"multipass-autoscaler/provider/marks"
)

// lost is the state of a pod whose node is gone or not Ready. Its phase says Running for minutes more, and no count includes it.
const lost = "on a dead node"

// selection is the pods or nodes that a step is about. An empty field matches all.
type selection struct {
	kind, class string
	// group and zone are those of the node, or of the pod's node.
	group, zone string
}

// ofClass takes a node group for a class of nodes.
func (s selection) ofClass(object metav1.Object) bool {
	labels := object.GetLabels()
	return s.class == "" || strings.EqualFold(labels[classLabel], s.class) || labels[marks.GroupLabel] == s.class
}

func (s selection) includes(at place) bool {
	return cmp.Or(s.group, at.group) == at.group && cmp.Or(s.zone, at.zone) == at.zone
}

// place is what a node means for its pods.
type place struct {
	live        bool
	group, zone string
}

func placeOf(node *corev1.Node) place {
	return place{marks.Ready(node), node.Labels[marks.GroupLabel], strings.ToLower(node.Labels[corev1.LabelTopologyZone])}
}

// tally counts some pods or nodes by state. It starts from a list of its own, where a shared cache
// could still lack what the step before has just written.
type tally struct {
	selection
	// narrow, if set, says which of the pods count.
	narrow func(*corev1.Pod) bool
	runner *runner

	places map[string]place
	// pods holds those of the class by node, and then by name.
	pods map[string]map[string]*corev1.Pod
	// states holds each member's own state last, after any others that it counts for.
	states map[string][]string
	counts map[string]int
}

func (r *runner) newTally(of selection) *tally {
	return &tally{selection: of, runner: r}
}

// count returns the number of members in a state, or of all for "".
func (t *tally) count(state string) int { return t.counts[state] }

// within reports whether a condition comes true in time.
func (t *tally) within(ctx context.Context, limit time.Duration, condition func() bool) (bool, error) {
	patience, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return t.until(ctx, patience, condition)
}

// until reports whether a condition comes true before patience ends. It checks at the start, after
// each change, and at the end.
func (t *tally) until(ctx, patience context.Context, condition func() bool) (bool, error) {
	for {
		last := patience.Err() != nil
		podsVersion, nodesVersion, err := t.list(ctx)
		if err != nil {
			return false, err
		}
		if met := condition(); met || last {
			return met, nil
		}
		if met, err := t.watch(patience, podsVersion, nodesVersion, condition); met || err != nil && patience.Err() == nil {
			return met, err
		}
	}
}

// list reads the nodes last, so that no pod is on one that is too new to be known.
func (t *tally) list(ctx context.Context) (podsVersion, nodesVersion string, err error) {
	core, pods := t.runner.client.CoreV1(), &corev1.PodList{}
	if t.kind == podKind {
		if pods, err = core.Pods(t.runner.Namespace).List(ctx, metav1.ListOptions{}); err != nil {
			return "", "", err
		}
	}
	nodes, err := core.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", "", err
	}
	t.places, t.pods, t.states, t.counts = map[string]place{}, map[string]map[string]*corev1.Pod{}, map[string][]string{}, map[string]int{}
	for i := range nodes.Items {
		t.seeNode(&nodes.Items[i], true)
	}
	for i := range pods.Items {
		t.seePod(&pods.Items[i], true)
	}
	return pods.ResourceVersion, nodes.ResourceVersion, nil
}

// watch returns false when the server or the context ends the watch.
func (t *tally) watch(ctx context.Context, podsVersion, nodesVersion string, condition func() bool) (bool, error) {
	core := t.runner.client.CoreV1()
	nodes, err := core.Nodes().Watch(ctx, metav1.ListOptions{ResourceVersion: nodesVersion})
	if err != nil {
		return false, err
	}
	defer nodes.Stop()
	var podEvents <-chan watch.Event
	if t.kind == podKind {
		pods, err := core.Pods(t.runner.Namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: podsVersion})
		if err != nil {
			return false, err
		}
		defer pods.Stop()
		podEvents = pods.ResultChan()
	}
	for {
		var event watch.Event
		select {
		case event = <-nodes.ResultChan():
		case event = <-podEvents:
		}
		switch object := event.Object.(type) {
		case *corev1.Node:
			t.seeNode(object, event.Type != watch.Deleted)
		case *corev1.Pod:
			t.seePod(object, event.Type != watch.Deleted)
		default:
			return false, nil
		}
		if condition() {
			return true, nil
		}
	}
}

func (t *tally) seeNode(node *corev1.Node, exists bool) {
	before, now := t.places[node.Name], placeOf(node)
	now.live = now.live && exists
	t.places[node.Name] = now
	if t.kind == podKind && now != before {
		for _, pod := range t.pods[node.Name] {
			t.set(pod.Name, t.statesOf(pod)...)
		}
	}
	switch {
	case t.kind != nodeKind:
	case !exists || !t.ofClass(node) || !t.includes(now) || isGuard(node):
		t.set(node.Name)
	case now.live:
		t.set(node.Name, "", ready)
	default:
		t.set(node.Name, "", notReady)
	}
}

func (t *tally) seePod(pod *corev1.Pod, exists bool) {
	node := pod.Spec.NodeName
	delete(t.pods[node], pod.Name)
	if !exists || !t.ofClass(pod) || t.narrow != nil && !t.narrow(pod) || isGuard(pod) {
		t.set(pod.Name)
		return
	}
	if t.pods[node] == nil {
		t.pods[node] = map[string]*corev1.Pod{}
	}
	t.pods[node][pod.Name] = pod
	t.set(pod.Name, t.statesOf(pod)...)
}

func (t *tally) statesOf(pod *corev1.Pod) []string {
	at, phase := t.places[pod.Spec.NodeName], pod.Status.Phase
	switch {
	case !t.includes(at):
		return nil
	case pod.Spec.NodeName != "" && !at.live && !marks.Finished(pod):
		return []string{lost}
	case podutils.IsPodReady(pod) && pod.DeletionTimestamp == nil:
		return []string{"", ready, string(phase)}
	}
	return []string{"", string(phase)}
}

// set takes no states for an object that is no member.
func (t *tally) set(name string, states ...string) {
	for _, state := range t.states[name] {
		t.counts[state]--
	}
	delete(t.states, name)
	for _, state := range states {
		t.states[name] = states
		t.counts[state]++
	}
}

// String gives the count of each state, and the first few names.
func (t *tally) String() string {
	const shown = 5
	names := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(t.states)) {
		states := t.states[name]
		own := states[len(states)-1]
		if own == string(corev1.PodRunning) && !slices.Contains(states, ready) {
			own += " but not Ready"
		}
		names[own] = append(names[own], name)
	}
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(names)) {
		some := names[state]
		if len(some) > shown {
			some = append(some[:shown], "...")
		}
		parts = append(parts, fmt.Sprintf("%d %s (%s)", len(names[state]), state, strings.Join(some, ", ")))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
