package lifecycle

import "cmp"

var rules = map[State]func(*Machine, Observed) Action{
	Planned:      planned,
	Launching:    launching,
	Cloning:      cloning,
	Installing:   installing,
	Resizing:     resizing,
	Sealing:      sealing,
	Sealed:       sealed,
	Cloneable:    cloneable,
	Preparing:    preparing,
	Standby:      standby,
	Joining:      joining,
	Admitting:    admitting,
	Serving:      serving,
	Held:         held,
	Stopping:     stopping,
	Stopped:      stopped,
	Stranded:     stranded,
	Initializing: initializing,
	Leading:      leading,
	Draining:     draining,
	Removing:     removing,
	Deferred:     deferred,
	Watching:     watching,
}

// Known reports whether a stored state is one of ours.
func (s State) Known() bool { return rules[s] != nil }

// Next decides about a machine. The rule of its state has the last word, after three that states share.
func Next(m *Machine, o Observed) Action {
	if o.Cluster.Goal == GoalStop {
		return stopWithCluster(m, o)
	}
	usual := rules[m.State](m, o)
	note := explain(usual, o)
	action := cmp.Or(departure(m, o), setback(m, o, note), usual)
	action.API = cmp.Or(paperwork(m, o), action.API)
	action.Note = note
	return action
}

// departure takes a machine out of whatever state it is in, because it is to go or its VM has gone.
func departure(m *Machine, o Observed) Action {
	switch {
	case m.State.GivenUp():
		return nothing
	case m.Goal == GoalDelete, m.Leaving() && !m.Owes.Node:
		return enter(Removing)
	case m.Leaving() && m.State != Draining:
		return enter(Draining)
	case !o.Lost, o.Busy(), m.Owes.Node && !o.Cluster.Attached:
		return nothing
	}
	const why = "its VM is not there; was it deleted by hand?"
	switch {
	case m.State.Making():
		return fail(m, o, Failure{LaunchFailed, why})
	case m.Role == RoleControlPlane, o.Power == PowerDeleted && m.State.Established():
		// Only `down` gives up the cluster's data, and a disk that its user can still recover is not ours to purge.
		return nothing
	default:
		return end(Vanished, Failure{Message: why})
	}
}

// paperwork comes before any other work at the API server: a token lives no longer than its use, and a
// Node gets its labels as soon as it appears, which for a self-joining image can be in any state.
func paperwork(m *Machine, o Observed) Step {
	needsToken := m.Role == RoleNode && m.State.Making()
	switch {
	case m.Owes.Token && !needsToken && !o.Busy():
		return Step{Work: Revoke}
	case m.Role == RoleNode && !m.Leaving() && o.Node.Unmarked && o.Node.ForeignID == "":
		return Step{Work: Label}
	default:
		return Step{}
	}
}

func explain(action Action, o Observed) string {
	switch {
	case action.API.Work.Drains():
		return cmp.Or(o.APIError, action.API.Work.String())
	case action.VM.Work != NoWork:
		return cmp.Or(action.Note, o.VMError, o.Doing.String(), "queued")
	case action.API.Work != NoWork:
		return cmp.Or(action.Note, o.APIError, o.Asking.String(), "queued")
	default:
		return action.Note
	}
}
