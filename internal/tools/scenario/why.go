package scenario

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"multipass-autoscaler/internal/service/why"
	"multipass-autoscaler/proto/adminpb"
)

// assertWhy counts the pods that wait, or the nodes, for which `why` gives a cause.
type assertWhy struct {
	cause why.Cause
	bounds
	// The selection's group is, for pods, the one that the cause must be about.
	selection
	timing
}

func (a assertWhy) counted() (selection, bounds) { return a.selection, a.bounds }

func (a assertWhy) run(ctx context.Context, r *runner) error {
	selected := a.selection
	if a.kind == podKind {
		selected.group = ""
	}
	members := r.newTally(selected)
	return a.expectCount(ctx, a.bounds, func(ctx context.Context) (int, string, error) {
		response, err := r.admin.Why(ctx, &adminpb.WhyRequest{Kind: a.kind, Namespace: r.Namespace})
		if err == nil {
			_, _, err = members.list(ctx)
		}
		counts := map[string]int{}
		for _, answer := range response.GetAnswers() {
			for _, name := range answer.GetNames() {
				if members.states[path.Base(name)] == nil {
					continue
				}
				for cause := range a.causesIn(answer) {
					counts[cause]++
				}
			}
		}
		return counts[string(a.cause)], a.describe(counts), err
	})
}

func (a assertWhy) causesIn(answer *adminpb.Answer) map[string]bool {
	causes := map[string]bool{}
	for _, reason := range answer.GetReasons() {
		if a.kind == nodeKind || a.group == "" || cmp.Or(reason.GetGroup(), a.group) == a.group {
			causes[reason.GetCause()] = true
		}
	}
	return causes
}

func (a assertWhy) describe(counts map[string]int) string {
	var parts []string
	for _, cause := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s for %d", cause, counts[cause]))
	}
	if len(parts) == 0 {
		return "no such " + map[string]string{podKind: "pod that waits for a node", nodeKind: "node"}[a.kind]
	}
	return "that it gives " + strings.Join(parts, ", ")
}
