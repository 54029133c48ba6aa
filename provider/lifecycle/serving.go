package lifecycle

import "cmp"

// serving is a node that the autoscaler counts. One whose VM runs stays so even if its Node is not Ready:
// to remove it then is the autoscaler's choice.
func serving(m *Machine, o Observed) Action {
	switch {
	case m.Goal == GoalStop:
		return enter(Stopping)
	case cutOff(o):
		return enter(Stranded)
	case unfit(m, o), o.Node.Held:
		return enter(Held)
	default:
		return cmp.Or(wake(m, o), nodeUpkeep(m, o))
	}
}

// unfit reports whether a node cannot run pods as it is.
func unfit(m *Machine, o Observed) bool {
	switch o.Power {
	case PowerRunning, PowerUnchecked:
		return len(m.MountErrors) > 0
	case PowerAbsent, PowerUnknown:
		// A Ready Node outweighs what Multipass fails to see.
		return len(m.MountErrors) > 0 || !o.Node.Ready
	default:
		return true
	}
}
