package provider

import (
	"context"
	"fmt"
	"time"
)

const (
	// surveyTimeout keeps a status instant: without the pods it only says less.
	surveyTimeout  = 300 * time.Millisecond
	surveyLifetime = 2 * time.Second
)

// survey is what ran on the nodes when somebody last asked. Watching pods would cost all day.
type survey struct {
	workloads map[string]Workload
	at        time.Time
}

// Survey lets the next Status say which pods keep each node. It lists them if it has not just done so.
func (p *Provider) Survey(ctx context.Context) {
	p.mu.Lock()
	fresh := time.Since(p.surveyed.at) < surveyLifetime || len(p.instances.rows) == 0
	p.mu.Unlock()
	if fresh {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	workloads := p.gatherEvidence(ctx, "").workloads

	p.mu.Lock()
	defer p.mu.Unlock()
	p.surveyed = survey{workloads, time.Now()}
}

func (s survey) detail(node string) string {
	switch workload := s.workloads[node]; {
	case time.Since(s.at) > 2*surveyLifetime, workload.Pods == 0:
		return ""
	case workload.Pin != "":
		return "stays: " + workload.Pin
	case workload.Pods == 1:
		return "runs 1 pod"
	default:
		return fmt.Sprintf("runs %d pods", workload.Pods)
	}
}
