package capacity

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/internal/base/config"
)

var small = Share{CPUs: 2, Memory: 2 * config.GiB, Disk: 10 * config.GiB}

func hostOf(name string, memory config.Size, spares ...Spare) *Host {
	host := &Host{Name: name, Budget: Share{Memory: memory}, Spares: spares}
	for _, spare := range spares {
		host.take(spare.Takes)
	}
	return host
}

func running(name, group string) Spare {
	return Spare{Name: name, Pool: Pool{Group: group}, Readiness: 1, Takes: small, Keeps: small}
}

func TestRequestsTakeStandbyVMsThenFreeRoomThenTheRoomOfSpares(t *testing.T) {
	hosts := Hosts{hostOf("here", 4*config.GiB, running("other-1", "other")), hostOf("attic", 2*config.GiB, running("small-1", "small"))}
	for _, want := range []Placement{
		{Host: 1, Standby: "small-1"},
		{Host: 0},
		{Host: 0, Waits: true, Evict: []string{"other-1"}},
	} {
		got, err := hosts.Place(Request{"small", "stock", small})
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Fatalf("%v\n%s", err, diff)
		}
	}
	if _, err := hosts.Place(Request{"small", "stock", small}); err == nil || !strings.Contains(err.Error(), "needs 2Gi of memory, and 4Gi of 4Gi are in use") {
		t.Errorf("got %v", err)
	}
}

func TestNoSpareIsEvictedInVain(t *testing.T) {
	got, err := Hosts{hostOf("", 2*config.GiB, running("other-1", "other"))}.Place(Request{"large", "stock", small.Plus(small)})
	if err == nil || got.Evict != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRequestsGoWhereTheyAreServedSoonest(t *testing.T) {
	template := Spare{Name: "template", Recipe: "stock"}
	hosts := Hosts{hostOf("troubled", 0, running("small-1", "small")), hostOf("bare", 0), hostOf("a", 0, template), hostOf("b", 0, template)}
	hosts[0].Troubled = true
	for _, want := range []int{2, 3, 2, 3} {
		if got, err := hosts.Place(Request{"small", "stock", small}); got.Host != want || err != nil {
			t.Fatalf("got %+v, %v; want host %d", got, err, want)
		}
	}
}

func TestAPoolsReadiestVMsComeFirst(t *testing.T) {
	booting, ready := running("booting", "small"), running("ready", "small")
	booting.Readiness = 0
	got := hostOf("", 0, booting, running("other-1", "other"), ready).Members(Pool{Group: "small"})
	if diff := cmp.Diff([]Spare{ready, booting}, got); diff != "" {
		t.Error(diff)
	}
}
