package why

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"multipass-autoscaler/proto/adminpb"
)

// Cause is a kind of reason, in one word that scripts and scenarios can rely on.
type Cause string

// The causes that hold for pods and nodes alike.
const (
	NotCalling Cause = "not-calling"
	Unhealthy  Cause = "unhealthy"
	TotalLimit Cause = "total-limit"
	Unknown    Cause = "unknown"
)

// The causes of a pod, whatever the group.
const (
	HasNode      Cause = "has-node"
	Ended        Cause = "ended"
	DaemonSetPod Cause = "daemonset"
	Gated        Cause = "gated"
	Unscheduled  Cause = "unscheduled"
	Preempting   Cause = "preempting"
	LowPriority  Cause = "priority"
	TooNew       Cause = "too-new"
	Room         Cause = "room"
)

// The causes of a pod in one group.
const (
	TooSmall   Cause = "too-small"
	Taint      Cause = "taint"
	Selector   Cause = "selector"
	Affinity   Cause = "affinity"
	Volume     Cause = "volume"
	Spread     Cause = "spread"
	HostPort   Cause = "host-port"
	AtMax      Cause = "max"
	Backoff    Cause = "back-off"
	OverBudget Cause = "over-budget"
	Coming     Cause = "coming"
	Fits       Cause = "fits"
)

// The causes of a node.
const (
	NoGroup          Cause = "no-group"
	Starting         Cause = "starting"
	Stopped          Cause = "stopped"
	Leaving          Cause = "leaving"
	ScaleDownOff     Cause = "scale-down-off"
	Annotation       Cause = "annotation"
	DisruptionBudget Cause = "disruption-budget"
	LocalData        Cause = "local-data"
	Claim            Cause = "claim"
	NoController     Cause = "no-controller"
	SystemPod        Cause = "kube-system"
	FewReplicas      Cause = "few-replicas"
	NowhereToMove    Cause = "nowhere-to-move"
	Utilization      Cause = "utilization"
	AtMin            Cause = "min"
	ZeroOrMax        Cause = "zero-or-max"
	CoolDown         Cause = "cool-down"
	Countdown        Cause = "countdown"
)

// PodCauses returns all that the answer for a pod that waits can give.
func PodCauses() []Cause {
	return []Cause{
		TooSmall, Taint, Selector, Affinity, Volume, Spread, HostPort, AtMax, Backoff, OverBudget, Coming, Fits,
		DaemonSetPod, Gated, Unscheduled, Preempting, LowPriority, TooNew, Room, NotCalling, Unhealthy, TotalLimit, Unknown,
	}
}

// NodeCauses returns all that a node's answer can give.
func NodeCauses() []Cause {
	return []Cause{
		DisruptionBudget, LocalData, Claim, NoController, SystemPod, Annotation, FewReplicas, NowhereToMove, Utilization, AtMin, ZeroOrMax, CoolDown, Countdown,
		NoGroup, Starting, Stopped, Leaving, ScaleDownOff, NotCalling, Unhealthy, TotalLimit, Unknown,
	}
}

// reason is a cause in words.
type reason struct{ *adminpb.Reason }

// seen is a reason that the autoscaler, the scheduler or the provider has itself reported.
func seen(cause Cause, format string, args ...any) reason {
	return reason{&adminpb.Reason{Cause: string(cause), Text: strings.ToValidUTF8(fmt.Sprintf(format, args...), "?")}}
}

// inferred is a reason that we have worked out by the autoscaler's rules.
func inferred(cause Cause, format string, args ...any) reason {
	r := seen(cause, format, args...)
	r.Inferred = true
	return r
}

// unless says what would change it.
func (r reason) unless(format string, args ...any) reason {
	r.Remedy = fmt.Sprintf(format, args...)
	return r
}

func (r reason) short() string {
	if r.Inferred {
		return r.Text + " (inferred)"
	}
	return r.Text
}

func (r reason) is(cause Cause) bool { return r.Cause == string(cause) }

func span(d time.Duration) string { return duration.HumanDuration(max(d, 0).Round(time.Second)) }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
