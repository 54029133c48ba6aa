package lifecycle

import "cmp"

// stopping carries out `node stop`: the Node is cordoned first, and then the VM is powered off.
func stopping(_ *Machine, o Observed) Action {
	switch {
	case o.Power == PowerStopped && !o.Busy():
		return enter(Stopped)
	case !o.Cluster.Attached:
		return wait("stopping")
	case o.Power == PowerRunning, o.Power == PowerUnknown, o.Power == PowerSuspended:
		return cmp.Or(hold(o), powerOff(o)).saying("stopping")
	default:
		return hold(o).saying("stopping; the VM is " + o.Power.String())
	}
}
