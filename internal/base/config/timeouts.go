package config

import "time"

// defaultLaunch suits a laptop that downloads everything for its first node.
const defaultLaunch = 15 * time.Minute

// Timeouts bounds every wait that depends on the host's speed. Raising Launch stretches them all.
type Timeouts struct {
	// Launch runs from a request until its node is Ready, queueing included.
	Launch time.Duration `yaml:"launch"`
	// Command bounds a Multipass command that waits for no boot.
	Command time.Duration `yaml:"command"`
}

// Glance is how long the API server may take over a request that somebody waits for, and can repeat.
func (t Timeouts) Glance() time.Duration { return t.stretch(4 * time.Second) }

// Answer is how long a program that runs may take over a request.
func (t Timeouts) Answer() time.Duration { return t.stretch(30 * time.Second) }

// Step is how long a running guest may take to start a program, or to shut down.
func (t Timeouts) Step() time.Duration { return t.stretch(3 * time.Minute) }

// Boot is how long a VM, or a control plane, may take to come up.
func (t Timeouts) Boot() time.Duration { return t.stretch(5 * time.Minute) }

func (t Timeouts) defaultCommand() time.Duration { return t.stretch(2 * time.Minute) }

// stretch never shortens: a low Launch asks for requests to fail soon, and does not make the host faster.
func (t Timeouts) stretch(usual time.Duration) time.Duration {
	return time.Duration(float64(usual) * max(1, float64(t.Launch)/float64(defaultLaunch))).Round(time.Second)
}
