package admin

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"multipass-autoscaler/proto/adminpb"
)

func TestReport(t *testing.T) {
	now := time.Now()
	ago := func(d time.Duration) *timestamppb.Timestamp { return timestamppb.New(now.Add(-d)) }
	since := []*adminpb.Transition{{Time: ago(90 * time.Second)}}
	shape := &adminpb.Resources{Cpus: 2, MemoryMib: 1536, DiskMib: 10240}
	const failure = "kubeadm join failed:\n\x1b[2Jno route"
	got := Report(&adminpb.StatusResponse{
		Cluster:          "dev",
		Addresses:        []string{"127.0.0.1:8086", "192.0.2.1:8086"},
		MetricsUrl:       "http://127.0.0.1:9090/metrics",
		LastRefresh:      ago(2 * time.Second),
		FailedHandshakes: &adminpb.FailedHandshakes{Count: 3, LastTime: ago(time.Hour), LastError: "from 192.0.2.7:1: bad certificate"},
		Used:             shape,
		Budget:           &adminpb.Resources{MemoryMib: 8192},
		Problems:         []string{"the disk is full"},
		Orphans:          []string{"lost"},
		Groups: []*adminpb.Group{
			{Name: "small", Max: 5, Target: 2, Shape: shape, StandbyWanted: &adminpb.Standby{Stopped: 1}, LastError: failure},
			{Name: "old", Shape: shape, Retired: true},
		},
		Faults: []*adminpb.Fault{{Id: 1, Group: "small", Kind: "slow", Delay: durationpb.New(time.Minute), Count: 2, Until: ago(-time.Second)}},
		Instances: []*adminpb.Instance{
			{Name: "a", Group: "small", Phase: "running", Address: "192.0.2.7", History: since, Detail: "no\tnetwork", Errors: []string{"mount failed"}},
			{Id: "id-b", Group: "small", Phase: "failed", History: since, Failure: &adminpb.Failure{Code: "JOIN_FAILED", Message: failure}},
		},
		Machines: []*adminpb.Machine{
			{Name: "a", LastError: "mount failed"},
			{Name: "cp", Role: "control-plane", Power: "running", Created: ago(72 * time.Hour)},
		},
	}, now)
	want := `Cluster:     dev
Listening:   127.0.0.1:8086, 192.0.2.1:8086
Metrics:     http://127.0.0.1:9090/metrics
Autoscaler:  last called 2s ago
In use:      1536Mi of 8Gi memory, 10Gi disk, 2 CPUs
Failed TLS:  3, the last 60m ago from 192.0.2.7:1: bad certificate

Problems:
  the disk is full
  the store does not know these nodes of ours, which ` + "`node adopt`" + ` takes back: lost

GROUP        READY  MIN  MAX  CPUS  MEMORY  DISK  STANDBY
small        0/2    0    5    2     1536Mi  10Gi  0/1 stopped
old,retired  0/0    0    0    2     1536Mi  10Gi  -

FAULT  GROUP  KIND          ENDS
1      small  slow by 1m0s  after 2 more, or in 1s

NAME  GROUP  ROLE           PHASE             ADDRESS    AGE  NOTE
a     small  node           running,NotReady  192.0.2.7  90s  no network
id-b  small  node           failed            -          90s  JOIN_FAILED
cp    -      control-plane  running           -          3d

Last errors:
  a: mount failed
  id-b, group small: kubeadm join failed:
    [2Jno route
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestUndoNote(t *testing.T) {
	for name, test := range map[string]struct {
		runs     bool
		from, to int32
		want     string
	}{
		"no autoscaler":     {false, 2, 3, ""},
		"up":                {true, 2, 3, "set min: 3 for small"},
		"up to the minimum": {true, 1, 2, ""},
		"down":              {true, 3, 2, "adds nodes again"},
		"no change":         {true, 3, 3, ""},
	} {
		status := &adminpb.StatusResponse{AutoscalerRuns: test.runs, Groups: []*adminpb.Group{{Name: "small", Min: 2}}}
		got := UndoNote(status, "small", &adminpb.ScaleResponse{From: test.from, To: test.to})
		if !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
