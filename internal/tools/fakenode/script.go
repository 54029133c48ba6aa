package fakenode

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// The labels with which a pod scripts its own end, as in nodus.
const (
	// RunDurationLabel holds a Go duration.
	RunDurationLabel = "np.runDuration"
	// TerminalPhaseLabel holds Succeeded, which is the default, or Failed.
	TerminalPhaseLabel = "np.terminalPhase"
)

// Script is how a pod is to end.
type Script struct {
	// RunTime is nil if the pod does not say.
	RunTime *time.Duration
	Phase   corev1.PodPhase
}

// ReadScript refuses labels that it would have to guess at.
func ReadScript(labels map[string]string) (Script, error) {
	script := Script{Phase: corev1.PodSucceeded}
	if text := labels[RunDurationLabel]; text != "" {
		runTime, err := time.ParseDuration(text)
		if err != nil {
			return Script{}, fmt.Errorf("the label %s is %.70q: expected a duration in h, m or s, such as 600s, 10m or 24h", RunDurationLabel, text)
		}
		script.RunTime = &runTime
	}
	switch text := labels[TerminalPhaseLabel]; {
	case strings.EqualFold(text, string(corev1.PodFailed)):
		script.Phase = corev1.PodFailed
	case text != "" && !strings.EqualFold(text, string(corev1.PodSucceeded)):
		return Script{}, fmt.Errorf("the label %s is %.70q: expected Succeeded or Failed", TerminalPhaseLabel, text)
	}
	return script, nil
}
