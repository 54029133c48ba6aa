// Package why says why a pod has no node, and why a node stays.
//
// The autoscaler publishes few of its reasons, and none for each group or node. So this package takes what
// it does publish, and works out the rest by its rules and the scheduler's, which it marks as inferred.
package why

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"multipass-autoscaler/proto/adminpb"
)

// The kinds of object that can be asked about.
const (
	PodKind  = "pod"
	NodeKind = "node"
)

// ErrNotFound means that the cluster has no such pod or node.
var ErrNotFound = errors.New("the cluster has no")

// Explain answers for the object that a request names, or else for all pods without a node and all nodes.
func Explain(facts *Facts, request *adminpb.WhyRequest) (*adminpb.WhyResponse, error) {
	response := &adminpb.WhyResponse{Notes: facts.notes()}
	c := newCluster(facts)
	// Nodes come second, as the autoscaler also removes none that a waiting pod is about to take.
	pods := c.explainPods(request)
	if request.GetKind() != NodeKind {
		response.Answers = pods
	}
	if request.GetKind() != PodKind {
		response.Answers = append(response.Answers, c.explainNodes(request.GetName())...)
	}
	switch {
	case request.GetName() == "" || len(response.Answers) > 0:
		return response, nil
	case request.GetKind() == PodKind:
		return nil, fmt.Errorf("%w pod %.260q in the namespace %.80q", ErrNotFound, request.GetName(), request.GetNamespace())
	default:
		return nil, fmt.Errorf("%w node %.260q", ErrNotFound, request.GetName())
	}
}

func (f *Facts) notes() (notes []string) {
	a := f.Autoscaler
	if a.Guessed && !a.LastCall.IsZero() {
		notes = append(notes, "Not all of the autoscaler's flags can be seen from here, and its defaults are assumed for the rest. "+
			"If it runs outside the cluster, write its flags under autoscaler.flags in the config.")
	}
	if a.Status.AutoscalerStatus == "" && !a.LastCall.IsZero() && !a.Ended {
		notes = append(notes, fmt.Sprintf("The autoscaler's status is not in the ConfigMap %s/%s, or is from before 1.30, so its health and back-offs are not known.",
			a.Namespace, a.StatusConfigMap))
	}
	if groups := slices.SortedFunc(maps.Keys(a.Added), func(x, y string) int { return a.Added[y].Compare(a.Added[x]) }); len(groups) > 0 {
		notes = append(notes, fmt.Sprintf("The autoscaler last grew group %s, %s ago. Of the groups that fit, it chooses by --expander=%s.",
			groups[0], span(f.Now.Sub(a.Added[groups[0]])), a.Expander))
	}
	return notes
}

// halts returns what keeps the autoscaler from doing anything at all.
func (f *Facts) halts() []reason {
	const start = "start the autoscaler, or see its log for why it does not call"
	a := f.Autoscaler
	halt, remedy := a.Status.Halt()
	switch silence := f.Now.Sub(a.LastCall); {
	case halt != "" && a.Status.AutoscalerStatus == "Initializing" && !a.Ended:
		// It gives up its loop before it would call.
	case a.LastCall.IsZero():
		return []reason{seen(NotCalling, "no autoscaler has called since the provider started").unless(start)}
	case a.Ended:
		return []reason{seen(NotCalling, "the autoscaler has ended, and last called %s ago", span(silence)).unless(start)}
	case silence > a.LongestPause(), !a.Guessed && silence > 3*a.ScanInterval+10*time.Second:
		return []reason{seen(NotCalling, "the autoscaler has not called for %s", span(silence)).unless(start)}
	}
	if halt != "" {
		return []reason{seen(Unhealthy, "%s", halt).unless("%s", remedy)}
	}
	return nil
}

func newAnswer(kind, name string, reasons []reason) *adminpb.Answer {
	answer := &adminpb.Answer{Kind: kind, Names: []string{name}}
	for _, r := range reasons {
		answer.Reasons = append(answer.Reasons, r.Reason)
	}
	return answer
}
