package lifecycle

import "cmp"

// standby is ready to join, and has not. It waits here, running, suspended or stopped, until a request makes its
// role RoleNode. A machine that was made for a request passes straight through.
func standby(m *Machine, o Observed) Action {
	switch {
	case m.Role == RoleNode:
		return leaveStandby(m, o)
	case m.Asleep(o.Power):
		return wait("it waits for a request")
	case m.Goal == GoalSuspend && o.Power == PowerStopped && !o.Busy():
		// Somebody has stopped it, and the memory for another boot may have gone to a node.
		return Action{Goal: GoalStop}
	case o.Power != PowerRunning:
		return boot(m, o)
	case m.Goal == GoalStop && !o.LacksImage:
		return do(ShutDown)
	default:
		return cmp.Or(upkeep(m, o), settleDown(m, o))
	}
}

// settleDown is the last work before a booted VM waits.
func settleDown(m *Machine, o Observed) Action {
	switch {
	case !o.Done.Prime:
		return do(Prime)
	case m.Goal == GoalSuspend:
		return do(Suspend)
	default:
		return wait("it waits for a request")
	}
}

// leaveStandby has the token issued while the VM boots or wakes.
func leaveStandby(m *Machine, o Observed) Action {
	switch {
	case o.Power == PowerSuspended && len(m.MountErrors) > 0 && !o.Busy():
		return replace("it was suspended without its mounts, and only a boot tries those again")
	case o.Power == PowerSuspended:
		return do(Resume).and(invite(m, o))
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
	atRest := m.Goal == GoalStop && power == PowerStopped || m.Goal == GoalSuspend && power == PowerSuspended
	return atRest && (m.State == Cloneable || m.State == Standby)
}
