package provider

import (
	"slices"
	"time"

	"multipass-autoscaler/provider/lifecycle"
)

// maxHistory bounds the record of a node that is stopped and started every day.
const maxHistory = 32

// members returns the instances that count toward a group's target.
func (l *ledger) members(group string) (members []*instance) {
	for _, in := range l.instances.all() {
		if in.Group == group && in.phase() != Draining {
			members = append(members, in)
		}
	}
	return members
}

// hidden reports whether the autoscaler is to know nothing of an instance for now.
func (l *ledger) hidden(in *instance) bool {
	m := l.machines.get(in.Machine)
	return in.established() && (m.State.Halted() || m.Goal == lifecycle.GoalStop)
}

// stranded reports whether another node may be made in an instance's stead.
func (l *ledger) stranded(in *instance) bool {
	return in.established() && l.machines.get(in.Machine).State == lifecycle.Stranded
}

func (l *ledger) stateOf(in *instance) InstanceState {
	return InstanceState{ID: in.ID, Phase: in.phase(), Failure: in.Failure, Hidden: l.hidden(in)}
}

// enter moves an instance to a phase, unless it is there.
func (l *ledger) enter(in *instance, phase Phase, reason, message string) {
	if in.phase() == phase {
		return
	}
	history := slices.Clone(in.History)
	if len(history) == maxHistory {
		history = slices.Delete(history, 1, 2)
	}
	history = append(history, Transition{Phase: phase, At: time.Now()})
	l.instances.edit(in.ID).History = history
	l.events = append(l.events, Event{
		Reason: reason, Message: message, Warning: phase == Failed, Group: in.Group, ID: in.ID, Phase: phase, Name: in.Machine,
	})
}

// warn reports trouble with a VM that changes no instance's phase.
func (l *ledger) warn(m *lifecycle.Machine, reason, message string) {
	l.events = append(l.events, warning(m, reason, message))
}

func warning(m *lifecycle.Machine, reason, message string) Event {
	return Event{Reason: reason, Message: message, Warning: true, Group: m.Group, Name: m.Name}
}

// setGoal never takes a removal back, or slows one down. It does nothing for nil.
func (l *ledger) setGoal(m *lifecycle.Machine, goal lifecycle.Goal) {
	if m != nil && m.Goal != goal && goal.Haste() >= m.Goal.Haste() {
		l.machines.edit(m.Name).Goal = goal
	}
}

// dismiss takes an instance out of the target, and has its machine removed.
func (l *ledger) dismiss(in *instance, removal lifecycle.Goal, why string) {
	if in.phase() != Draining {
		l.instances.edit(in.ID).Failure = nil
	}
	l.enter(in, Draining, "Draining", why)
	l.setGoal(l.machines.get(in.Machine), removal)
}

func removal(force bool) lifecycle.Goal {
	if force {
		return lifecycle.GoalForceRemove
	}
	return lifecycle.GoalRemove
}

func (l *ledger) bind(in *instance, m *lifecycle.Machine) {
	m = l.machines.edit(m.Name)
	m.FromPool = m.Role == lifecycle.RoleStandby
	m.Role, m.Goal, m.Instance = lifecycle.RoleNode, lifecycle.GoalRun, in.ID
	l.instances.edit(in.ID).Machine = m.Name
}

// unbind parts a machine from its instance. One that was only waiting for that is gone.
func (l *ledger) unbind(m *lifecycle.Machine) {
	in := l.instances.edit(m.Instance)
	if in.phase() == Draining {
		l.drop(in)
	}
	in.Machine, l.machines.edit(m.Name).Instance = "", ""
}

func (l *ledger) drop(in *instance) {
	l.enter(in, Gone, "Removed", "removed")
	l.instances.put(in.ID, nil)
}
