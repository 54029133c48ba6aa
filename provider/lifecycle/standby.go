package lifecycle

import "cmp"

// standby is ready to join, and has not. It waits here, running or stopped, until a request makes its role
// RoleNode. A machine that was made for a request passes straight through.
func standby(m *Machine, o Observed) Action {
	switch {
	case m.Role == RoleNode:
		return leaveStandby(m, o)
	case m.Asleep(o.Power):
		return wait("it waits for a request")
	case o.Power != PowerRunning:
		return boot(m, o)
	case m.Goal == GoalStop && !o.LacksImage:
		return do(ShutDown)
	default:
		return cmp.Or(upkeep(m, o), wait("it waits for a request"))
	}
}

// leaveStandby has the token issued while the VM boots.
func leaveStandby(m *Machine, o Observed) Action {
	switch {
	case o.Power != PowerRunning:
		return boot(m, o).and(invite(m, o))
	case o.Busy():
		return wait(o.Doing.String())
	case o.LacksImage:
		return do(LoadImage)
	default:
		return enter(Joining)
	}
}

// Asleep reports whether the machine is a template or standby VM at its rest, where it takes no memory.
func (m *Machine) Asleep(power Power) bool {
	return (m.State == Cloneable || m.State == Standby) && m.Goal == GoalStop && power == PowerStopped
}
