package lifecycle

import "cmp"

// Action is what is to happen to a machine now: a change to its record, or else steps.
type Action struct {
	// Enter and Goal, where set, replace the machine's state and goal.
	Enter State
	Goal  Goal
	// Verdict is what the change means to others, and Failure says why.
	Verdict Verdict
	Failure Failure

	// One step on the VM, and one at the API server, can be under way at a time. A step waits for its turn,
	// and is tried again, ever more slowly, for as long as Next asks for it.
	VM, API Step

	// Note tells users what the machine waits for. Nothing is decided by it.
	Note string
}

// Changes reports whether the action is a change to the record, after which Next is asked again.
func (a Action) Changes() bool { return a.Enter != "" || a.Goal != "" || a.Verdict != NoVerdict }

// Step is slow work, and the states that go with it.
type Step struct {
	Work Work
	// During, if set, is entered and stored just before the work begins.
	During State
	// Then, if set, is entered when the work succeeds, unless the machine has moved on meanwhile.
	Then State
}

// Verdict is what becomes of a machine's request, and what is held against its source.
type Verdict int

// The verdicts. With all but the first three, the machine is deleted. Faulty and Failed also count against the
// template of a clone, which is made again after three in a row.
const (
	NoVerdict Verdict = iota
	// Reprieved clears Observed.Failed, and gives the request its whole time again.
	Reprieved
	// Returned fails the request, and puts the machine back among the stopped standby VMs.
	Returned
	// Retired is for a template or standby VM that is no longer wanted.
	Retired
	// Replaced has any request wait for another machine. Nothing was at fault.
	Replaced
	// Faulty is Replaced, but the template or pool that the machine came from backs off.
	Faulty
	// Failed fails the request or, where there is none, has the making of such machines back off.
	Failed
	// Vanished takes a node whose VM is no more out of its group's target.
	Vanished
)

// Failure says why a request has not become a node.
type Failure struct {
	Code    FailureCode `json:"code"`
	Message string      `json:"message"`
}

// FailureCode is one of a small fixed set, because the autoscaler makes it a metric label.
type FailureCode string

// The reasons why a request fails.
const (
	OutOfResources FailureCode = "OUT_OF_RESOURCES"
	LaunchFailed   FailureCode = "LAUNCH_FAILED"
	JoinFailed     FailureCode = "JOIN_FAILED"
	TimedOut       FailureCode = "TIMED_OUT"
)

// nothing is the answer of a rule that does not apply. cmp.Or takes the first rule that does.
var nothing Action

func wait(note string) Action { return Action{Note: note} }

func enter(state State) Action { return Action{Enter: state} }

func do(work Work) Action { return take(Step{Work: work}) }

func take(step Step) Action {
	if step.Work.AtAPIServer() {
		return Action{API: step}
	}
	return Action{VM: step}
}

// end deletes a machine with no drain.
func end(verdict Verdict, failure Failure) Action {
	return Action{Enter: Removing, Goal: GoalRemove, Verdict: verdict, Failure: failure}
}

func replace(why string) Action { return end(Replaced, Failure{Message: why}) }

// and adds the steps of another action, where this one leaves their turn free.
func (a Action) and(other Action) Action {
	a.VM, a.API, a.Note = cmp.Or(a.VM, other.VM), cmp.Or(a.API, other.API), cmp.Or(a.Note, other.Note)
	return a
}

func (a Action) saying(note string) Action { return a.and(wait(note)) }
