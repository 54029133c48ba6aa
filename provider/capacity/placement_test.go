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
		{Host: "attic", Standby: "small-1"},
		{Host: "here"},
		{Host: "here", Waits: true, Evict: []string{"other-1"}},
	} {
		got, err := hosts.Place("small", small)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Fatalf("%v\n%s", err, diff)
		}
	}
	if _, err := hosts.Place("small", small); err == nil || !strings.Contains(err.Error(), "needs 2Gi of memory, and 4Gi of 4Gi are in use") {
		t.Errorf("got %v", err)
	}
}

func TestNoSpareIsEvictedInVain(t *testing.T) {
	got, err := Hosts{hostOf("", 2*config.GiB, running("other-1", "other"))}.Place("large", small.Plus(small))
	if err == nil || got.Evict != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAPoolLosesItsLeastReadyVMs(t *testing.T) {
	booting := running("booting", "small")
	booting.Readiness = 0
	hosts := Hosts{hostOf("here", 0, booting), hostOf("attic", 0, running("ready", "small"))}
	if missing, surplus := hosts.Balance(Pool{Group: "small"}, 1); missing != 0 || !cmp.Equal(surplus, []Spare{booting}) {
		t.Errorf("%d are missing, and these too many: %v", missing, surplus)
	}
	if missing, _ := hosts.Balance(Pool{Group: "small", Way: "stop"}, 2); missing != 2 {
		t.Errorf("%d stopped VMs are missing, want 2", missing)
	}
}
