// Package pace makes a simulation's time pass faster, by shortening every duration that its programs let us set.
package pace

import (
	"time"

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
