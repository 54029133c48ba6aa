package admin

import (
	"fmt"
	"testing"

	"multipass-autoscaler/proto/adminpb"
)

func TestWaitForRollout(t *testing.T) {
	type instance = adminpb.Instance
	for want, instances := range map[string][]*instance{
		"[] false <nil>":                 {{Name: "old", Phase: "running", InRollout: true}},
		"[] true <nil>":                  {{Name: "new", Phase: "running", Ready: true, Replaces: "id-old"}, {Name: "other", Phase: "draining", InRollout: true}},
		"[old] true <nil>":               {{Name: "old", Phase: "running"}, {Name: "new", Phase: "draining", Replaces: "id-old"}},
		"[] false new failed: no memory": {{Name: "new", Phase: "failed", Replaces: "id-old", Failure: &adminpb.Failure{Message: "no memory"}}},
	} {
		w := rolloutWaiter{old: []string{"id-old"}, waiter: waiter{}, seen: map[string]bool{}}
		if got := fmt.Sprintln(w.see(statusOf(instances...), func(string) {})); got != want+"\n" {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
