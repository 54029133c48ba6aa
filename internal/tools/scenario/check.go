package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"multipass-autoscaler/proto/adminpb"
)

var errNoProvider = errors.New("no provider runs for this cluster: start one, or pass --sandbox")

// counting is an assert that counts some pods or nodes.
type counting interface {
	counted() (selection, bounds)
}

// checkSteps reports every step that cannot mean anything on this cluster.
func (r *runner) checkSteps(ctx context.Context, status *adminpb.StatusResponse) error {
	known := r.declared(status)
	if slices.ContainsFunc(r.scenario.steps, func(s step) bool { return known.check(s.action) != nil }) {
		if err := r.learnFromCluster(ctx, known); err != nil {
			return err
		}
	}
	var problems []error
	for _, step := range r.scenario.steps {
		if err := errors.Join(r.checkNeeds(step.action, status), known.check(step.action)); err != nil {
			problems = append(problems, r.scenario.stepError(step, err))
		}
	}
	return joinProblems(problems)
}

func (r *runner) checkNeeds(a action, status *adminpb.StatusResponse) error {
	var groups []string
	for _, group := range status.GetGroups() {
		groups = append(groups, group.GetName())
	}
	group := groupOf(a)
	_, asksWhy := a.(assertWhy)
	_, expectsAutoscaler := a.(standIn)
	_, setsLoad := a.(setLoad)
	switch {
	case setsLoad && !r.isSandbox:
		return errors.New("only a sandbox simulates load: pass --sandbox, or have pods make real load")
	case (group != "" || asksWhy) && r.admin == nil:
		return errNoProvider
	case group != "" && !slices.Contains(groups, group):
		return fmt.Errorf("expected one of the node groups %s; does it need another --config?", strings.Join(groups, ", "))
	case expectsAutoscaler && !r.autoscalerRuns && !r.StandIn:
		return errors.New("no autoscaler is calling the provider: start one, or pass --stand-in to have the scenario send its calls")
	}
	return nil
}

// groupOf returns the node group that a step names, if any.
func groupOf(a action) string {
	switch a := a.(type) {
	case groupAction:
		return a.group()
	case counting:
		selected, _ := a.counted()
		return selected.group
	}
	return ""
}
