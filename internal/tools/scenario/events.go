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
)

// assertEvent needs an Event from this run.
type assertEvent struct {
	// on is the start of its object's name, and saying is a part of its message. All three are in lower case.
	reason, on, saying string
	within             time.Duration
}

func (a assertEvent) run(ctx context.Context, r *runner) error {
	return timing{within: a.within, speed: r.speed}.expectCount(ctx, some, func(ctx context.Context) (int, string, error) {
		events, err := r.events(ctx)
		var reasons []string
		for _, event := range events {
			reasons = append(reasons, event.Reason)
			if strings.EqualFold(event.Reason, a.reason) && strings.HasPrefix(event.InvolvedObject.Name, a.on) && strings.Contains(strings.ToLower(event.Message), a.saying) {
				r.step.Note = describeEvent(event)
				return 1, "", nil
			}
		}
		slices.Sort(reasons)
		return 0, "no such event; the reasons so far are " + cmp.Or(strings.Join(slices.Compact(reasons), ", "), "none"), err
	})
}

// noteEarlierEvents is needed because most events are dated in whole seconds.
func (r *runner) noteEarlierEvents(ctx context.Context) error {
	events, err := r.events(ctx)
	r.earlierEvents = map[string]bool{}
	for _, event := range events {
		r.earlierEvents[versionOf(event)] = true
	}
	return err
}

func versionOf(event corev1.Event) string { return string(event.UID) + event.ResourceVersion }

// events returns those of this run about the namespace's objects, the nodes and the autoscaler, oldest first.
func (r *runner) events(ctx context.Context) ([]corev1.Event, error) {
	return r.eventsWhere(ctx, func(event corev1.Event) bool { return !r.earlierEvents[versionOf(event)] && r.isAboutRun(event) })
}

// eventsWhere returns the oldest first.
func (r *runner) eventsWhere(ctx context.Context, wanted func(corev1.Event) bool) ([]corev1.Event, error) {
	list, err := r.client.CoreV1().Events(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	events := slices.DeleteFunc(list.Items, func(event corev1.Event) bool { return !wanted(event) })
	slices.SortStableFunc(events, func(a, b corev1.Event) int { return lastSeen(a).Compare(lastSeen(b)) })
	return events, nil
}

func (r *runner) isAboutRun(event corev1.Event) bool {
	about := event.InvolvedObject
	return about.Namespace == r.Namespace || about.Namespace == "" || about.Kind == "ConfigMap" && fromAutoscaler(event)
}

func fromAutoscaler(event corev1.Event) bool { return event.Source.Component == "cluster-autoscaler" }

func lastSeen(event corev1.Event) time.Time {
	if event.Series != nil {
		return event.Series.LastObservedTime.Time
	}
	return cmp.Or(event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time)
}

func describeEvent(event corev1.Event) string {
	return fmt.Sprintf("%s/%s %s: %s", strings.ToLower(event.InvolvedObject.Kind), event.InvolvedObject.Name, event.Reason, event.Message)
}
