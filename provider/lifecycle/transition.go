package lifecycle

import (
	"cmp"
	"time"
)

// Apply makes the change of an Action.
func (m *Machine) Apply(action Action, o Observed) {
	m.Goal = cmp.Or(action.Goal, m.Goal)
	if action.Verdict == Returned {
		m.Role, m.FromPool = RoleStandby, false
	}
	m.enter(action.Enter)
	if action.Enter == Joining {
		m.oweNode(o)
	}
}

// Begin writes down all that a step may bring into being. The record is stored before the work begins.
func (m *Machine) Begin(step Step, o Observed) {
	m.enter(step.During)
	switch step.Work {
	case Launch, Clone:
		m.oweVM(o)
		m.Unanswered = o.Now
	case DeleteVM:
		m.oweVM(o) // In Watching, the debt had seemed paid.
	case Invite:
		m.Owes.Token = true
	}
}

// Finish takes the success of a step that was begun in the given state.
func (m *Machine) Finish(step Step, begunIn State) {
	switch step.Work {
	case Launch, Clone:
		m.Unanswered = time.Time{}
	case DeleteVM:
		m.Owes.VM = false
	case DeleteNode:
		m.Owes.Node, m.Owes.Token = false, false
	case Revoke:
		m.Owes.Token = false
	}
	if m.State == begunIn {
		m.enter(step.Then)
	}
}

// Refused ends a Launch or Clone for which Multipass has said that it made no VM, so that no VM of this name is ever deleted.
func (m *Machine) Refused() { m.Owes, m.Unanswered = Debts{}, time.Time{} }

// Forget gives up a machine whose host is gone for good. Its debts to the cluster stay.
func (m *Machine) Forget() { m.Goal, m.Owes.VM, m.Unanswered = GoalDelete, false, time.Time{} }

func (m *Machine) enter(state State) {
	m.State = cmp.Or(state, m.State)
	if state == Installing {
		m.Unanswered = time.Time{}
	}
}

func (m *Machine) oweVM(o Observed) {
	m.Owes.VM = true
	if m.SelfJoining {
		m.oweNode(o)
	}
}

func (m *Machine) oweNode(o Observed) {
	if !m.Owes.Node {
		m.Owes.Node, m.Endpoint = true, o.Cluster.Endpoint
	}
}
