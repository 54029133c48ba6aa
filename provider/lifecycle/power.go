package lifecycle

// Power is what Multipass says of a VM.
type Power string

// The powers that a listing shows.
const (
	PowerRunning   Power = "running"
	PowerStopped   Power = "stopped"
	PowerSuspended Power = "suspended"
	// PowerUnavailable is a VM that is off, and cannot be started, while its zone is disabled.
	PowerUnavailable Power = "unavailable"
	// PowerDeleted is a VM that its user has deleted, and can still recover.
	PowerDeleted Power = "deleted"
	// PowerUnknown covers every state in between, and those that we have never heard of.
	PowerUnknown Power = "unknown"
)

const (
	// PowerAbsent is a VM that the last listing did not show.
	PowerAbsent Power = "absent"
	// PowerUnchecked is a VM of which the next listing will tell.
	PowerUnchecked Power = "unchecked"
)

// Startable reports whether Start would make the VM run.
func (p Power) Startable() bool { return p == PowerStopped || p == PowerSuspended }

// Awake reports whether the VM runs, or may.
func (p Power) Awake() bool { return p == PowerRunning || p == PowerUnknown || p == PowerUnchecked }

// boot is nothing for a VM that runs, and otherwise starts one that is being made. Multipass resumes
// the VMs that it has suspended, so only a request is a reason not to wait for that.
func boot(m *Machine, o Observed) Action {
	switch {
	case o.Power == PowerRunning:
		return nothing
	case o.Power == PowerStopped, o.Power == PowerSuspended && m.Role == RoleNode:
		return do(Start)
	default:
		return wait("the VM is " + o.Power.String())
	}
}

// wake carries out GoalStart, and is nothing for any other goal.
func wake(m *Machine, o Observed) Action {
	switch {
	case m.Goal != GoalStart:
		return nothing
	case o.Power.Startable():
		return do(Start).saying("starting")
	case o.Power == PowerRunning && !o.Busy():
		return Action{Goal: GoalRun}
	default:
		return wait("starting")
	}
}

// powerOff cuts the power only of a guest that has refused to shut down.
func powerOff(o Observed) Action {
	if o.Failed == ShutDown {
		return do(CutPower)
	}
	return do(ShutDown)
}

// stopWithCluster is every machine's rule during `stop`. Each carries on after `start` in the state that it had,
// except that a VM which has appeared after it was given up is deleted, as it would be at any time.
func stopWithCluster(m *Machine, o Observed) Action {
	switch {
	case !m.MayHaveVM(), !o.Power.Awake():
		return wait("the cluster is stopped")
	case !m.Owes.VM:
		return deleteLatecomer()
	case m.Role == RoleControlPlane && o.Cluster.WorkersRun:
		return wait("waiting for the other VMs to stop")
	default:
		return powerOff(o)
	}
}

// String spares users the difference between what Multipass does not know, and what we do not.
func (p Power) String() string {
	if p == PowerUnchecked {
		return string(PowerUnknown)
	}
	return string(p)
}
