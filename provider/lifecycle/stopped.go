package lifecycle

// stopped is a held node whose VM is off, whoever stopped it. It keeps its place in the target and the budget.
func stopped(m *Machine, o Observed) Action {
	switch {
	case o.Power == PowerRunning && !o.Busy():
		// A start by hand overrules `node stop`.
		return Action{Enter: Held, Goal: GoalRun}
	case m.Goal == GoalStop && o.Power == PowerUnknown && o.PowerFor > o.Timeouts.Boot():
		// A boot that never ends has to be stopped before it can be tried again.
		return enter(Stopping)
	default:
		return wake(m, o).and(hold(o)).saying("kept until 'node start' or 'node delete'")
	}
}
