package lifecycle

import "time"

const watchFor = 30 * 24 * time.Hour

// watching looks out for a VM whose creation was never answered, and that was not there to be deleted: the daemon
// may not have got to that command yet. `down` cannot wait, so it asks once more whether the VM is on its way.
func watching(m *Machine, o Observed) Action {
	appeared := o.Power != PowerAbsent && o.Power != PowerUnchecked
	switch {
	case m.Unanswered.IsZero() && !o.Busy():
		return enter(Gone) // Its host was forgotten.
	case appeared, o.Cluster.Goal == GoalDelete && !o.Done.Delete:
		return deleteLatecomer()
	case o.Power == PowerAbsent && o.Now.Sub(m.Unanswered) > watchFor:
		return enter(Gone)
	default:
		return wait("watching for a VM that may yet appear")
	}
}

func deleteLatecomer() Action { return take(Step{Work: DeleteVM, During: Removing}) }
