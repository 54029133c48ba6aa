package lifecycle

import "slices"

// State is where a machine is in its life. The file of the same name says what happens in it.
type State string

// The states in which a machine is made, or waits to be used. It holds nobody's data yet, so a setback ends it.
const (
	Planned    State = "planned"
	Launching  State = "launching"
	Cloning    State = "cloning"
	Installing State = "installing"
	Resizing   State = "resizing"
	Sealing    State = "sealing"
	Sealed     State = "sealed"
	Cloneable  State = "cloneable"
	Preparing  State = "preparing"
	Standby    State = "standby"
	Joining    State = "joining"
	Admitting  State = "admitting"
)

// The states of a node, and of the control plane. Failed work is tried again, and never ends them.
const (
	Serving  State = "serving"
	Held     State = "held"
	Stopping State = "stopping"
	Stopped  State = "stopped"
	Stranded State = "stranded"

	Initializing State = "initializing"
	Leading      State = "leading"
)

// The states of a machine that is leaving.
const (
	Draining State = "draining"
	Removing State = "removing"
	Deferred State = "deferred"
	Watching State = "watching"
	// Gone is never stored: to enter it is to drop the record.
	Gone State = "gone"
)

var making = []State{
	Planned, Launching, Cloning, Installing, Resizing, Sealing, Sealed, Cloneable, Preparing, Standby, Joining, Admitting,
}

// Progress grows as a machine is made, and is -1 in every other state.
func (s State) Progress() int { return slices.Index(making, s) }

// Making reports whether the machine has yet to be a node or a control plane.
func (s State) Making() bool { return s.Progress() >= 0 }

// Established reports whether the machine has become a node, and has not begun to leave.
func (s State) Established() bool { return s == Serving || s.Halted() }

// Halted reports whether the machine is a node that takes no pods for now. The autoscaler is told nothing of
// it: that would wait for it to come, delete it, or find the cluster unhealthy.
func (s State) Halted() bool { return s == Held || s == Stopping || s == Stopped || s == Stranded }

// GivenUp reports whether the machine has only its debts left to pay.
func (s State) GivenUp() bool { return s == Removing || s == Deferred || s == Watching }
