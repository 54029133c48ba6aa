// Package pace makes a simulation's time pass faster, by shortening every duration that its programs let us set.
package pace

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"multipass-autoscaler/internal/base/config"
)

// Speed is how many simulated seconds pass in a real one. Zero is the same as 1.
type Speed float64

// Fastest is far beyond what a machine keeps up with.
const Fastest Speed = 1000

// Hurried reports whether time passes faster than it really does.
func (s Speed) Hurried() bool { return s > 1 }

// Real returns what a simulated duration really takes. Only zero takes no time.
func (s Speed) Real(simulated time.Duration) time.Duration {
	if !s.Hurried() || simulated <= 0 {
		return simulated
	}
	return max(time.Duration(float64(simulated)/float64(s)), 1)
}

// Simulated returns what a real duration stands for.
func (s Speed) Simulated(taken time.Duration) time.Duration {
	if !s.Hurried() {
		return taken
	}
	return time.Duration(float64(taken) * float64(s))
}

// Group shortens a node group's durations.
func (s Speed) Group(group config.NodeGroup) config.NodeGroup {
	group.BootTime = s.Real(group.BootTime)
	if group.Autoscaling != nil {
		own := *group.Autoscaling
		for _, duration := range []**time.Duration{&own.ScaleDownUnneededTime, &own.ScaleDownUnreadyTime, &own.MaxNodeProvisionTime} {
			if *duration != nil {
				*duration = new(s.Real(**duration))
			}
		}
		group.Autoscaling = &own
	}
	return group
}

// Pod shortens what the autoscaler waits for in a pod.
func (s Speed) Pod(pod *corev1.Pod) {
	const delayAnnotation = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay"
	if !s.Hurried() {
		return
	}
	// If an evicted pod is not gone at once, the autoscaler looks again only after five real seconds.
	pod.Spec.TerminationGracePeriodSeconds = new(int64(0))
	if delay, err := time.ParseDuration(pod.Annotations[delayAnnotation]); err == nil {
		pod.Annotations = labels.Merge(pod.Annotations, labels.Set{delayAnnotation: s.age(delay).String()})
	}
}

// age is Real for a time that counts from an object's creation. That is rounded down, on average by half a second.
func (s Speed) age(simulated time.Duration) time.Duration {
	taken := s.Real(simulated)
	return taken + min(taken, time.Second/2)
}

// AgeDistortion says how far such a time can be off, if that is much.
func (s Speed) AgeDistortion(simulated time.Duration) string {
	if off := s.Simulated(time.Second / 2); simulated > 0 && off > simulated/10 {
		return fmt.Sprintf("can be off by %s, as a pod's age has whole seconds", off)
	}
	return ""
}
