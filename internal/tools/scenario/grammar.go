package scenario

import (
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/provider"
)

// The objects of a step.
const (
	podKind  = "pod"
	nodeKind = "node"
)

// The states of a node. Those of a pod are its phases.
const (
	ready    = "Ready"
	notReady = "NotReady"
)

// parseStep reads one step. docs/scenarios.md gives the grammar.
func parseStep(text string) (action, error) {
	w := &words{rest: strings.Fields(text)}
	var parsed action
	switch w.oneOf("assert", "create", "change", "delete", "scale", "wait", "fault", "autoscaler") {
	case "assert":
		parsed = w.assert()
	case "create":
		parsed = w.create()
	case "change":
		parsed = w.change()
	case "delete":
		parsed = w.delete()
	case "scale":
		parsed = w.scale()
	case "wait":
		parsed = pause(w.duration())
	case "fault":
		parsed = w.fault()
	case "autoscaler":
		parsed = w.autoscaler()
	}
	if len(w.rest) > 0 {
		w.expected("the end of the step")
	}
	if w.err != nil {
		return nil, w.err
	}
	return parsed, nil
}

func (w *words) assert() action {
	switch {
	case w.accept("api"):
		return w.assertAPI()
	case w.accept("group"):
		group := w.group()
		w.oneOf("is")
		w.oneOf("failing")
		return assertFailing{group, w.durationAfter("within")}
	}
	var a assertCount
	a.least, a.most = w.countRange()
	if !w.isNoun(0, podKind, nodeKind) {
		a.class = w.name("a class, pods or nodes")
	}
	a.kind = w.noun(podKind, nodeKind)
	if w.accept("is") || w.accept("are") {
		a.state = w.state(a.kind)
	}
	a.within, a.hold = w.durationAfter("within"), w.durationAfter("for")
	if len(w.rest) > 0 {
		w.expected(`"are STATE", "within DURATION" and "for DURATION" in that order, or the end of the step`)
	}
	return a
}

func (w *words) countRange() (least, most int) {
	if !w.accept("at") {
		exact := w.count()
		return exact, exact
	}
	if w.oneOf("least", "most") == "least" {
		return w.count(), math.MaxInt
	}
	return 0, w.count()
}

func (w *words) assertAPI() action {
	if strings.Contains(w.peek(0), "/") {
		w.expected(`the version alone, with the group after the kind, as in "v1 Deployment apps"`)
	}
	a := assertAPI{version: w.name("an API version"), kind: w.name("a kind")}
	if next := w.peek(0); next != "" && next != "within" {
		a.group = w.name("")
	}
	a.within = w.durationAfter("within")
	return a
}

func (w *words) state(kind string) string { return w.oneOf(statesOf(kind)...) }

func statesOf(kind string) []string {
	if kind == nodeKind {
		return []string{ready, notReady}
	}
	return []string{"Pending", "Running", "Succeeded", "Failed", "Unknown"}
}

func (w *words) create() action {
	count := w.count()
	if w.instanceOf() {
		return createInstances{count, w.path()}
	}
	class := w.class()
	if w.noun(podKind, nodeKind) == nodeKind {
		return createNodes{count, class}
	}
	return createPods{count, class}
}

func (w *words) delete() action {
	count := w.count()
	if w.instanceOf() {
		return deleteInstances{count, w.path()}
	}
	class := w.class()
	if w.noun(podKind, nodeKind) == nodeKind {
		return deleteNodes{count, class}
	}
	return deletePods{count, class}
}

func (w *words) change() action {
	c := changePods{count: w.count(), class: w.class()}
	w.noun(podKind)
	w.oneOf("from")
	c.from = corev1.PodPhase(w.state(podKind))
	w.oneOf("to")
	c.to = corev1.PodPhase(w.state(podKind))
	w.require(c.from != c.to, "two different phases")
	return c
}

func (w *words) instanceOf() bool {
	return w.isNoun(0, "instance") && w.accept(w.peek(0), "of")
}

func (w *words) class() string {
	if w.isNoun(0, podKind, nodeKind) && !w.isNoun(1, podKind, nodeKind) {
		w.expected("a class")
	}
	return w.name("a class")
}

func (w *words) group() inGroup { return inGroup(w.name("a node group")) }

func (w *words) scale() action {
	// The keyword "group" is optional, so a group may itself be named like a keyword.
	kind := "group"
	if w.peek(1) != "to" {
		kind = w.oneOf("group", "deployment")
	}
	name := w.name("a name")
	w.oneOf("to")
	if kind == "deployment" {
		return scaleDeployment{name, w.count()}
	}
	return scaleGroup{inGroup(name), w.count(), w.accept("by", "force")}
}

// fault leaves the checks to the provider, except for a zero, which the provider would take as left out.
func (w *words) fault() action {
	if w.oneOf("add", "clear") == "clear" {
		return clearFaults{w.group()}
	}
	f := addFault{Group: string(w.group()), Kind: w.oneOf(admin.FaultKinds()...)}
	if f.Kind == string(provider.FaultSlow) {
		w.oneOf("by")
		f.Delay = w.duration()
		w.require(f.Delay > 0, "a delay above zero")
	}
	if w.isNoun(1, "time") {
		f.Count = int32(w.count())
		w.require(f.Count > 0, "at least 1 time")
		w.noun("time")
	}
	f.Lasts = w.durationAfter("for")
	f.LoseData = f.Kind == string(provider.FaultPreempt) && w.accept("by", "force")
	return f
}

func (w *words) autoscaler() action {
	a := standIn{adds: w.oneOf("adds", "removes") == "adds", count: w.count(), inGroup: w.group()}
	w.noun(nodeKind)
	return a
}
