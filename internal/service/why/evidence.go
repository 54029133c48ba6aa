package why

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

func (c *cluster) newestEvents() map[types.UID]*corev1.Event {
	newest := map[types.UID]*corev1.Event{}
	for i := range c.Events {
		event := &c.Events[i]
		if known := newest[event.InvolvedObject.UID]; known == nil || !event.LastTimestamp.Before(&known.LastTimestamp) {
			newest[event.InvolvedObject.UID] = event
		}
	}
	return newest
}

// evidence quotes the last word of the autoscaler and of the scheduler on a pod.
func (a *podAnswers) evidence(p *pod) (quotes []string) {
	if event := a.events[p.UID]; event != nil {
		quotes = append(quotes, fmt.Sprintf("The autoscaler said, %s ago: %s", span(a.Now.Sub(event.LastTimestamp.Time)), event.Message))
	}
	if verdict := p.verdict(); verdict != nil && verdict.Message != "" {
		quotes = append(quotes, "The scheduler said: "+verdict.Message)
	}
	return quotes
}

// verdict is nil until a scheduler has failed to place the pod.
func (p *pod) verdict() *corev1.PodCondition {
	for i, condition := range p.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return &p.Status.Conditions[i]
		}
	}
	return nil
}
