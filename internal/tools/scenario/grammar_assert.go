package scenario

import (
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/service/why"
)

func (w *words) assert() action {
	switch {
	case w.accept("api"):
		return w.assertAPI()
	case w.accept("group"):
		group := w.group()
		if w.oneOf("is", "has") == "has" {
			w.oneOf("size")
			return assertSize{group, w.bounds(), w.timing()}
		}
		w.oneOf("failing")
		return assertFailing{group, w.within()}
	case w.accept("deployment"):
		return w.assertReplicas()
	case w.accept("event"):
		return w.assertEvent()
	case w.accept("why"):
		return w.assertWhy()
	}
	a := assertCount{bounds: w.bounds(), selection: w.selection(podKind, nodeKind, "eviction")}
	if a.kind == "eviction" {
		return assertEvictions{a.bounds, a.class, w.timing()}
	}
	if w.accept("is") || w.accept("are") {
		a.state = w.oneOf(statesOf(a.kind)...)
	}
	w.places(&a.selection)
	w.require(a.state != string(corev1.PodPending) || a.group+a.zone == "", "no group or zone for Pending pods, as one that waits for a node is in none")
	if a.timing = w.timing(); len(w.rest) > 0 {
		w.expected(`"are STATE", "in group GROUP", "in zone ZONE", "within DURATION" and "for DURATION" in that order, or the end of the step`)
	}
	return a
}

func (w *words) bounds() bounds {
	if !w.accept("at") {
		exact := w.count()
		return bounds{exact, exact}
	}
	if w.oneOf("least", "most") == "least" {
		return bounds{w.count(), math.MaxInt}
	}
	return bounds{0, w.count()}
}

func (w *words) selection(kinds ...string) (s selection) {
	if !w.isNoun(0, kinds...) || w.isNoun(1, kinds...) {
		s.class = w.name("a class, pods or nodes")
	}
	s.kind = w.noun(kinds...)
	return s
}

func (w *words) places(s *selection) {
	if w.accept("in", "group") {
		s.group = string(w.group())
	}
	if w.accept("in", "zone") {
		s.zone = w.name("a zone")
	}
}

func (w *words) timing() timing { return timing{w.within(), w.durationAfter("for"), w.speed} }

func (w *words) assertAPI() action {
	if strings.Contains(w.peek(0), "/") {
		w.expected(`the version alone, with the group after the kind, as in "v1 Deployment apps"`)
	}
	a := assertAPI{version: w.name("an API version"), kind: w.name("a kind")}
	if next := w.peek(0); next != "" && next != "within" {
		a.group = w.name("")
	}
	a.within = w.within()
	return a
}

func (w *words) assertReplicas() action {
	a := assertReplicas{name: w.name("a Deployment's name")}
	w.oneOf("has")
	a.bounds, a.ready = w.bounds(), w.accept("ready")
	w.noun("replica")
	a.timing = w.timing()
	return a
}

func (w *words) assertEvent() action {
	a := assertEvent{reason: w.name("an event's reason")}
	if w.accept("on") {
		a.on = w.name("the start of a name")
	}
	a.within = w.within()
	if w.accept("saying") {
		a.saying = strings.ToLower(w.text("a part of the message"))
	}
	return a
}

func (w *words) assertWhy() action {
	w.oneOf("gives")
	cause := &words{rest: []string{w.name("a cause")}}
	w.oneOf("for")
	a := assertWhy{bounds: w.bounds(), selection: w.selection(podKind, nodeKind)}
	if w.accept("in", "group") {
		a.group = string(w.group())
	}
	a.timing = w.timing()
	var causes []string
	for _, known := range map[string][]why.Cause{podKind: why.PodCauses(), nodeKind: why.NodeCauses()}[a.kind] {
		causes = append(causes, string(known))
	}
	if w.err == nil {
		a.cause = why.Cause(cause.oneOf(causes...))
		w.err = cause.err
	}
	return a
}
