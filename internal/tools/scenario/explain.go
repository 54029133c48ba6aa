package scenario

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/proto/adminpb"
)

const (
	maxClues   = 8
	maxAnswers = 8
)

// explain adds to a failed assert the lines that may say why it failed.
func (r *runner) explain(ctx context.Context, failure unmet) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	lines := []string{string(failure)}
	for _, clues := range [][]string{r.eventClues(ctx), r.providerClues(ctx)} {
		lines = append(lines, clues[max(0, len(clues)-maxClues):]...)
	}
	return unmet(strings.Join(append(lines, r.askWhy(ctx)...), "\n  "))
}

// eventClues gives each warning of this run once, and each thing that the autoscaler has said.
func (r *runner) eventClues(ctx context.Context) (clues []string) {
	events, err := r.events(ctx)
	if err != nil {
		return []string{"cannot read events: " + err.Error()}
	}
	seen := map[string]bool{}
	for _, event := range events {
		if what := event.Reason + event.Message; !seen[what] && (event.Type == corev1.EventTypeWarning || fromAutoscaler(event)) {
			seen[what], clues = true, append(clues, describeEvent(event))
		}
	}
	return clues
}

func (r *runner) providerClues(ctx context.Context) []string {
	status, err := r.status(ctx)
	if err != nil {
		return []string{"cannot ask the provider: " + err.Error()}
	}
	var clues []string
	for _, instance := range status.Instances {
		if instance.Detail != "" {
			clues = append(clues, fmt.Sprintf("%s is %s: %s", admin.NameOf(instance), instance.Phase, instance.Detail))
		}
	}
	for _, group := range status.Groups {
		if failure := r.failureOf(status, group.Name); failure != "" {
			clues = append(clues, fmt.Sprintf("group %s is failing: %s", group.Name, failure))
		}
	}
	return clues
}

// askWhy returns the long form for the namespace's pods and the groups' nodes.
func (r *runner) askWhy(ctx context.Context) []string {
	if r.admin == nil {
		return nil
	}
	request := &adminpb.WhyRequest{Namespace: r.Namespace}
	response, err := r.admin.Why(ctx, request)
	if err != nil {
		return []string{"cannot ask why: " + err.Error()}
	}
	response.Answers = slices.DeleteFunc(response.Answers, func(answer *adminpb.Answer) bool { return answer.Kind == nodeKind && answer.Group == "" })
	if more := len(response.Answers) - maxAnswers; more > 0 {
		response.Answers, response.Notes = response.Answers[:maxAnswers], append(response.Notes, fmt.Sprintf("`why` has %d more answers.", more))
	}
	if len(response.Answers) == 0 {
		return response.Notes
	}
	return strings.FieldsFunc(admin.WhyReport(request, response), func(r rune) bool { return r == '\n' })
}
