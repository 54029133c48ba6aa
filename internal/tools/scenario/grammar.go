package scenario

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	kubeyaml "sigs.k8s.io/yaml"

	"multipass-autoscaler/internal/base/yamlfile"
	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/tools/pace"
	"multipass-autoscaler/provider"
)

// The objects of a step.
const (
	podKind  = "pod"
	nodeKind = "node"
)

// The states of a node. A pod has its phases, and Ready.
const (
	ready    = "Ready"
	notReady = "NotReady"
)

// parseStep reads one step. docs/scenarios.md gives the grammar.
func parseStep(text string) (action, error) { return parseStepAt(text, 0, 0) }

// parseStepAt gives the action real durations. An assert's patience has a speed of its own.
func parseStepAt(text string, speed, patience pace.Speed) (action, error) {
	w := &words{step: text, rest: strings.Fields(text), speed: speed, patience: patience}
	var parsed action
	switch w.oneOf("assert", "create", "apply", "patch", "change", "delete", "scale", "set", "ramp", "wait", "fault", "autoscaler") {
	case "assert":
		parsed = w.assert()
	case "create":
		parsed = w.create()
	case "apply":
		parsed = applyManifest{w.path()}
	case "patch":
		parsed = w.patch()
	case "change":
		parsed = w.change()
	case "delete":
		parsed = w.delete()
	case "scale":
		parsed = w.scale()
	case "set":
		parsed = w.load(false)
	case "ramp":
		parsed = w.load(true)
	case "wait":
		parsed = w.wait()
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

func phases() []string { return []string{"Pending", "Running", "Succeeded", "Failed", "Unknown"} }

func statesOf(kind string) []string {
	if kind == nodeKind {
		return []string{ready, notReady}
	}
	return append(phases(), ready)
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

func (w *words) patch() action {
	p := patchObject{kind: w.name("a kind"), name: w.name("a name")}
	if w.accept("in") {
		p.namespace = w.name("a namespace")
	}
	w.oneOf("with")
	text := w.text("a patch")
	_, err := yamlfile.Parse([]byte(text)) // It holds aliases to the limits.
	var patch []byte
	if err == nil {
		patch, err = kubeyaml.YAMLToJSONStrict([]byte(text))
	}
	p.patch = string(patch)
	w.require(err == nil && strings.HasPrefix(p.patch, `{"`), "a patch in braces, such as {spec: {replicas: 2}}")
	return p
}

func (w *words) change() action {
	c := changePods{count: w.count(), class: w.class()}
	w.noun(podKind)
	w.oneOf("from")
	c.from = corev1.PodPhase(w.oneOf(phases()...))
	w.oneOf("to")
	c.to = corev1.PodPhase(w.oneOf(phases()...))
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
		kind = w.oneOf("group", "deployment", "statefulset")
	}
	if kind != "group" {
		scaled := w.workload(kind)
		w.oneOf("to")
		return scaleWorkload(scaled, w.count())
	}
	name := w.name("a name")
	w.oneOf("to")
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
	if f.Kind == string(provider.FaultPreempt) {
		w.victim(&f)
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

func (w *words) victim(f *addFault) {
	if w.accept("node") {
		f.Node = w.name("a node's name")
	} else if w.accept("the", "node", "of") {
		_ = w.accept("a") || w.accept("an")
		f.under = w.class()
		w.noun(podKind)
	}
	if w.accept("with") {
		f.Notice = w.duration()
		w.require(f.Notice > 0, "a notice above zero")
		w.oneOf("notice")
	}
}

func (w *words) autoscaler() action {
	a := standIn{adds: w.oneOf("adds", "removes") == "adds", count: w.count(), inGroup: w.group()}
	w.noun(nodeKind)
	return a
}
