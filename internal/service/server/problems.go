package server

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/golang/glog"

	"multipass-autoscaler/internal/service/autoscaler"
)

// problemList holds what is wrong, by who says so.
type problemList struct {
	mu       sync.Mutex
	bySource map[string][]string
}

const autoscalerSource = "autoscaler's status"

// SetProblem replaces what a source has last reported. With no cause, all is well there.
func (s *Server) SetProblem(source, effect string, cause error) {
	if cause == nil {
		s.setProblems(source)
	} else {
		s.setProblems(source, effect+": "+cause.Error())
	}
}

func (s *Server) setProblems(source string, problems ...string) {
	s.reported.mu.Lock()
	defer s.reported.mu.Unlock()
	for _, problem := range problems {
		if !slices.Contains(s.reported.bySource[source], problem) {
			glog.Warning(problem)
		}
	}
	s.reported.bySource[source] = problems
}

// AutoscalerRuns reports whether one has called lately, and has not said goodbye since.
func (s *Server) AutoscalerRuns() bool {
	return time.Since(s.LastRefresh()) <= s.configured.LongestPause() && !s.Calls().Ended
}

// AutoscalerStatus is what it has last written in its ConfigMap.
func (s *Server) AutoscalerStatus() autoscaler.Status { return *s.autoscalerStatus.Load() }

// Problems lists what is wrong with the server and its autoscaler.
func (s *Server) Problems() []string {
	var problems []string
	last, calls := s.LastRefresh(), s.AutoscalerRuns()
	if !calls && !last.IsZero() {
		problems = append(problems, fmt.Sprintf("the autoscaler has not called since %s, so nothing is scaled; see its log", last.Format(time.TimeOnly)))
	}
	s.reported.mu.Lock()
	defer s.reported.mu.Unlock()
	for _, source := range slices.Sorted(maps.Keys(s.reported.bySource)) {
		// An autoscaler that is killed leaves its last status behind.
		if calls || source != autoscalerSource {
			problems = append(problems, s.reported.bySource[source]...)
		}
	}
	return problems
}

func (s *Server) followAutoscaler(ctx context.Context, cluster Cluster) error {
	return cluster.FollowConfigMap(ctx, s.configured.Namespace, s.configured.StatusConfigMap, func(data map[string]string) {
		status := autoscaler.ParseStatus(data)
		s.autoscalerStatus.Store(&status)
		s.setProblems(autoscalerSource, status.Stalls()...)
	})
}
