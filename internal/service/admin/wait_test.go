package admin

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/proto/adminpb"
)

// statusOf puts the instances in group small, each with a running VM.
func statusOf(instances ...*adminpb.Instance) *adminpb.StatusResponse {
	status := &adminpb.StatusResponse{Instances: instances, Groups: []*adminpb.Group{{Name: "small", LastError: "no room"}}}
	for _, instance := range instances {
		instance.Group, instance.Id = "small", "id-"+instance.GetName()
		status.Machines = append(status.Machines, &adminpb.Machine{Name: instance.GetName(), Power: "running"})
	}
	return status
}

func TestWaitForGroup(t *testing.T) {
	type instance = adminpb.Instance
	for name, test := range map[string]struct {
		added    []string
		statuses []*adminpb.StatusResponse
		want     []string
	}{
		"each change is told once, and a node counts when it takes pods": {
			statuses: []*adminpb.StatusResponse{
				statusOf(&instance{Name: "a", Phase: "pending", Detail: "cloning"}),
				statusOf(&instance{Name: "a", Phase: "pending", Detail: "cloning"}),
				statusOf(&instance{Name: "a", Phase: "running", Ready: true, Held: true, Detail: "uncordoning"}),
				statusOf(&instance{Name: "a", Phase: "running", Ready: true}),
			},
			want: []string{"a: cloning", "a: uncordoning", "a: Ready", "done"},
		},
		"stopped nodes and later requests are not waited for": {
			statuses: []*adminpb.StatusResponse{
				statusOf(&instance{Name: "a", Phase: "stopped"}, &instance{Name: "b", Phase: "draining"}),
				statusOf(&instance{Name: "a", Phase: "stopped"}, &instance{Name: "c", Phase: "pending"}),
			},
			want: []string{"b: draining", "b: deleted", "done"},
		},
		"a failure ends the wait with its cause": {
			statuses: []*adminpb.StatusResponse{statusOf(&instance{Name: "a", Phase: "failed", Failure: &adminpb.Failure{Message: "no image"}})},
			want:     []string{"error: a failed: no image"},
		},
		"so does one that was cleared away before the wait began": {
			added:    []string{"id-a"},
			statuses: []*adminpb.StatusResponse{statusOf()},
			want:     []string{"error: id-a was removed before it was Ready; the group's last error is: no room"},
		},
	} {
		var got []string
		tell := func(line string) { got = append(got, line) }
		w := groupWaiter(test.statuses[0], "small", test.added)
		for _, status := range test.statuses {
			if done, err := w.see(status, tell); err != nil {
				tell(fmt.Sprint("error: ", err))
			} else if done {
				tell("done")
			}
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
