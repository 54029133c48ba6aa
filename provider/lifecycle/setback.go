package lifecycle

import (
	"fmt"
	"strings"

	"multipass-autoscaler/internal/base/config"
)

// setback ends a machine that is being made, or is on standby, and will be of no use.
func setback(m *Machine, o Observed, waitsFor string) Action {
	switch {
	case !m.State.Making(), o.Node.TakesPods():
		return nothing
	case o.Failed.essential():
		return giveUp(m, o, o.Failure)
	case o.Host == HostAway && m.Role == RoleNode:
		return giveUp(m, o, Failure{})
	case o.Request.Waited > o.Timeouts.Launch:
		return giveUp(m, o, Failure{TimedOut, Overdue(o.Timeouts, waitsFor)})
	case o.Busy():
		return nothing
	case m.Role == RoleNode && len(m.MountErrors) > 0 && o.Power == PowerRunning:
		return lackMounts(m, o)
	case m.Role != RoleNode && stalled(m, o):
		return replace("it has been " + o.Power.String() + " for " + o.Timeouts.Boot().String())
	case o.Outdated && m.Spare():
		return end(Retired, Failure{})
	case o.Outdated && !m.Owes.Node:
		return replace("the config changed while it was being made")
	default:
		return nothing
	}
}

// Overdue is the message of a request that has run out of time.
func Overdue(timeouts config.Timeouts, waitsFor string) string {
	return fmt.Sprintf("not Ready within %s (multipass.timeouts.launch): %s", timeouts.Launch, waitsFor)
}

// stalled reports whether a machine will stay as it is. Multipass can leave a VM unknown for good, and nothing
// resumes one that is half made.
func stalled(m *Machine, o Observed) bool {
	stuck := o.Power == PowerUnknown || o.Power == PowerSuspended && m.State != Standby
	return stuck && m.Exists() && o.PowerFor > o.Timeouts.Boot()
}

// lackMounts fails a request whose VM runs without its mounts. The cause is on the host, so a VM from the pool
// that has not joined goes back there, and tries again at its next start.
func lackMounts(m *Machine, o Observed) Action {
	failure := Failure{LaunchFailed, strings.Join(m.MountErrors, "; ")}
	if m.FromPool && !m.Owes.Node {
		return Action{Goal: GoalStop, Verdict: Returned, Failure: failure}
	}
	return giveUp(m, o, failure)
}

// giveUp asks the API server before it fails a machine that may have a Node, because the watch can be behind.
func giveUp(m *Machine, o Observed, failure Failure) Action {
	switch {
	case m.Owes.Node && o.Check == Unasked:
		return do(CheckNode)
	case m.Owes.Node && o.Check == NodeWorks:
		return Action{Verdict: Reprieved}
	default:
		return fail(m, o, failure)
	}
}

// fail deletes a machine. Its request fails too, unless another machine is likely to do better.
func fail(m *Machine, o Observed, failure Failure) Action {
	switch {
	case o.Host == HostAway, o.Unreached:
		return replace("its host is away")
	case o.Request.Slept:
		// Sleep breaks connections and, on Windows, runs out every command's time.
		return replace("the host slept: " + failure.Message)
	case o.Request.Rehearsed && failure.Code == JoinFailed, failure.Code == TimedOut:
		return end(Failed, failure)
	case m.FromPool, o.Failed == Clone && failure.Code != OutOfResources:
		return end(Faulty, failure)
	default:
		return end(Failed, failure)
	}
}
