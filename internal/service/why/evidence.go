package why

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"multipass-autoscaler/provider/marks"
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
	if refusal := marks.Refusal(p.Pod); refusal != nil && refusal.Message != "" {
		quotes = append(quotes, "The scheduler said: "+refusal.Message)
	}
	return quotes
}
