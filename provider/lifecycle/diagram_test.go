package lifecycle

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/test/must"
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func rarely(r *rand.Rand) bool { return r.IntN(6) == 0 }

// anything is an observation, whether or not the world could give it.
func anything(r *rand.Rand) Observed {
	often := func() bool { return r.IntN(2) == 0 }
	span := func() time.Duration { return pick(r, 0, 0, 0, 0, time.Hour) }
	return Observed{
		Now: time.Unix(1, 0).Add(time.Duration(r.IntN(2)) * 2 * watchFor), Timeouts: config.Timeouts{Launch: time.Minute},
		Cluster: Cluster{Goal: pick(r, GoalRun, GoalRun, GoalRun, GoalStop, GoalDelete), Attached: !rarely(r), Endpoint: pick(r, "", "a")},
		Power: pick(r, PowerRunning, PowerRunning, PowerRunning, PowerStopped, PowerStopped,
			PowerSuspended, PowerUnavailable, PowerDeleted, PowerUnknown, PowerAbsent, PowerUnchecked),
		Host: pick(r, HostAnswers, HostAnswers, HostAnswers, HostAnswers, HostAnswers, HostUnheard, HostAway), PowerFor: span(), Lost: r.IntN(36) == 0,
		Node:   Node{Exists: often(), Ready: often(), NotReadyFor: span(), Unmarked: rarely(r), Unadmitted: often(), Held: rarely(r), Secured: often(), Silent: often(), Evicting: often()},
		Doing:  pick(r, NoWork, NoWork, NoWork, Lend),
		Done:   Done{Boot: often(), Tend: often(), Confirm: often(), Join: often(), Init: often(), Delete: often()},
		Failed: pick(r, NoWork, NoWork, NoWork, NoWork, Work(r.IntN(int(Lend)))), Check: Check(r.IntN(3)), Invited: often(), Connected: !rarely(r),
		Outdated: r.IntN(36) == 0, LacksImage: rarely(r), Template: Template(r.IntN(3)), Request: Request{Waited: span()},
	}
}

// walk takes random machines from Planned to their end, with random commands, and shows each decision to see.
func walk(see func(before, after Machine, o Observed, action Action)) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 60_000 {
		m := &Machine{State: Planned, Role: pick(r, RoleNode, RoleNode, RoleStandby, RoleTemplate, RoleControlPlane), Goal: GoalRun}
		m.SelfJoining, m.Mounts = m.Role == RoleNode && rarely(r), pick(r, nil, map[string]string{"/a": "/a"})
		if m.Role == RoleTemplate || m.Role == RoleStandby && rarely(r) {
			m.Goal = GoalStop
		}
		for i := 0; i < 200 && m.State != Gone; i++ {
			if r.IntN(40) == 0 && !m.Leaving() {
				m.Goal = pick(r, GoalRemove, GoalForceRemove, GoalDelete)
			} else if rarely(r) && m.State.Established() && m.Goal == GoalRun {
				m.Goal = pick(r, GoalStop, GoalStart)
			}
			o := anything(r)
			if m.SelfJoining || m.Role == RoleTemplate {
				o.Template = NoTemplate
			}
			action := Next(m, o)
			change := func(do func()) {
				before := *m
				do()
				see(before, *m, o, action)
			}
			if action.Changes() {
				change(func() { m.Apply(action, o) })
				continue
			}
			step := pick(r, action.VM, action.API)
			if change(func() { m.Begin(step, o) }); !rarely(r) {
				change(func() { m.Finish(step, m.State) })
			}
		}
	}
}

// The diagram leaves out the ways into Draining and Removing that most states have, and names those in its text.
func TestTheDiagramShowsEveryTransition(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	must.Succeed(t, err)
	drawn, taken := map[string]bool{}, map[string]bool{}
	for _, edge := range regexp.MustCompile(`(?m)^\s*([A-Z]\w+ --> [A-Z]\w+)`).FindAllStringSubmatch(string(page), -1) {
		drawn[strings.ToLower(edge[1])] = true
	}
	walk(func(before, after Machine, _ Observed, _ Action) {
		leaves := after.State == Draining || after.State == Removing && before.State != Draining && !before.State.GivenUp()
		if edge := fmt.Sprintf("%s --> %s", before.State, after.State); before.State != after.State && (!leaves || drawn[edge]) {
			taken[edge] = true
		}
	})
	if diff := cmp.Diff(drawn, taken); diff != "" {
		t.Errorf("only drawn (-), and only in the code (+):\n%s", diff)
	}
}

func TestWhateverIsObserved(t *testing.T) {
	walk(func(before, after Machine, o Observed, action Action) {
		ends := after.State == Removing && !before.Leaving() && !before.State.Making()
		for fault, found := range map[string]bool{
			"a record is dropped with a debt":               after.State == Gone && after.Owes != Debts{},
			"a VM is deleted that is to stay":               action.VM.Work == DeleteVM && !before.Leaving(),
			"a Node is deleted before its VM":               action.API.Work == DeleteNode && before.Owes.VM,
			"a node is given up whose VM is not lost":       ends && (!o.Lost || o.Power == PowerDeleted),
			"the control plane is given up":                 ends && before.Role == RoleControlPlane,
			"a join comes before its debt":                  action.VM.Work == Join && !before.Owes.Node,
			"stop changes a state":                          o.Cluster.Goal == GoalStop && before.State != after.State && before.State != Watching,
			"a machine is in a state that has no rule file": after.State != Gone && !after.State.Known(),
		} {
			if found {
				t.Fatalf("%s: %+v\nsaw %+v\nand did %+v", fault, before, o, action)
			}
		}
	})
}
