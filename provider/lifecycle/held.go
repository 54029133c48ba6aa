package lifecycle

import (
	"cmp"
	"fmt"
)

// held is a node that cannot run pods, and is not ours to remove. Its Node is cordoned until it is fit and Ready.
func held(m *Machine, o Observed) Action {
	care := cmp.Or(wake(m, o), nodeUpkeep(m, o))
	switch {
	case m.Goal == GoalStop:
		return enter(Stopping)
	case o.Power == PowerStopped && !o.Busy():
		return enter(Stopped)
	case cutOff(o):
		return enter(Stranded)
	case unfit(m, o):
		return care.and(hold(o))
	case o.Node.Held && o.Node.Ready && o.Power == PowerRunning && !o.LacksImage:
		return care.and(do(Release)).saying("uncordoning")
	case o.Node.Held, o.Power == PowerUnchecked, !o.Cluster.Attached:
		return care
	default:
		return enter(Serving)
	}
}

func hold(o Observed) Action {
	if o.Node.Exists && !o.Node.Secured {
		return do(Hold)
	}
	return nothing
}

// Obstacle says why a held node will not come back by itself, if it will not.
func Obstacle(m *Machine, o Observed) string {
	switch {
	case !m.State.Established():
		return ""
	case m.State == Stranded:
		return "its host is away; it comes back with that, unless 'node delete' or 'host forget' gives it up"
	case o.Power == PowerDeleted:
		return fmt.Sprintf("its VM is deleted; 'multipass recover %s' brings it back, and 'node delete' purges it", m.Name)
	case o.Power == PowerUnknown && m.State.Halted() && !o.Busy() && o.PowerFor > o.Timeouts.Boot():
		return "Multipass does not know its VM's state; 'node stop' and 'node start' restart it, and 'node delete' removes it"
	case o.Power == PowerRunning && len(m.MountErrors) > 0 && m.Goal == GoalRun && o.Doing != Start:
		return "it lacks a mount that it was made with, and takes no pods; " +
			"mend that and run 'node stop' and 'node start', or run 'node delete': " + m.MountErrors[0]
	default:
		return ""
	}
}
