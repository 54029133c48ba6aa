package scenario

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/service/admin"
)

const maxClues = 8

// explain says what a failed assert found, and adds the lines that may say why.
func (r *runner) explain(ctx context.Context, failed assertCount, found *tally) string {
	lines := []string{found.String()}
	for _, clues := range [][]string{r.eventClues(ctx, failed, found), r.providerClues(ctx)} {
		lines = append(lines, clues[max(0, len(clues)-maxClues):]...)
	}
	return strings.Join(lines, "\n  ")
}

// eventClues prefers the events of the objects that were in the wrong state. Without any, such as
// when they are missing, it takes warnings and what the autoscaler said.
func (r *runner) eventClues(ctx context.Context, failed assertCount, found *tally) []string {
	events, err := r.client.CoreV1().Events(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return []string{"cannot read events: " + err.Error()}
	}
	slices.SortStableFunc(events.Items, func(a, b corev1.Event) int { return lastSeen(a).Compare(lastSeen(b)) })
	var direct, general []corev1.Event
	for _, event := range events.Items {
		subject := event.InvolvedObject
		// Most events are dated in whole seconds.
		if lastSeen(event).Before(r.started.Truncate(time.Second)) || subject.Namespace != r.Namespace && subject.Kind != "Node" {
			continue
		}
		state, member := found.states[subject.Name]
		switch {
		case member && strings.EqualFold(subject.Kind, failed.kind) && (state != failed.state || found.count(state) > failed.most):
			direct = append(direct, event)
		case event.Type == corev1.EventTypeWarning || event.Source.Component == "cluster-autoscaler":
			general = append(general, event)
		}
	}
	if len(direct) > 0 {
		return describeEvents(direct)
	}
	return describeEvents(general)
}

// describeEvents gives each message once.
func describeEvents(events []corev1.Event) []string {
	var lines []string
	seen := map[string]bool{}
	for _, event := range events {
		if what := event.Reason + ": " + event.Message; !seen[what] {
			seen[what] = true
			lines = append(lines, fmt.Sprintf("%s/%s %s", strings.ToLower(event.InvolvedObject.Kind), event.InvolvedObject.Name, what))
		}
	}
	return lines
}

func lastSeen(event corev1.Event) time.Time {
	if event.Series != nil {
		return event.Series.LastObservedTime.Time
	}
	return cmp.Or(event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time)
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
		if group.LastError != "" {
			clues = append(clues, fmt.Sprintf("group %s is failing: %s", group.Name, group.LastError))
		}
	}
	return clues
}
