package admin

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/types/known/durationpb"

	"multipass-autoscaler/proto/inspectpb"
)

func TestOperationTable(t *testing.T) {
	timeout := durationpb.New(30 * time.Second)
	got := OperationTable(&inspectpb.ListOperationsResponse{
		Operations: []*inspectpb.Operation{
			{Name: "du", Kind: "script", Version: "1a", Timeout: timeout, ArgKeys: []string{"path", "depth"}, InSync: []string{"a"}, Pending: []string{"b", "c", "d"}},
			{Name: "web", Timeout: timeout, Unsupported: "it is a server"},
		},
		SyncFailures: map[string]string{"b": "no space left"},
	})
	want := `NAME  KIND    VERSION  TIMEOUT  ARGUMENTS   SYNCED  NOTE
du    script  1a       30s      path,depth  1/4     pending on b, c and 1 more
web   -       -        30s      -           0/0     not supported: it is a server
Failed syncs, which are tried again:
  b: no space left
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestRunReport(t *testing.T) {
	second := durationpb.New(time.Second)
	got := RunReport(&inspectpb.RunOperationResponse{Nodes: []*inspectpb.NodeResult{
		{Node: "a", Outcome: "succeeded", ExitCode: new(int32(0)), Duration: second, Results: map[string]string{"free": "1Gi"}},
		{
			Node: "b", Outcome: "failed", ExitCode: new(int32(2)), Duration: second, Reason: "exit status 2", Output: "o\aops", Truncated: true,
			Results: map[string]string{"operation.x.output": "o\aops", "operation.x.error": "exit status 2"},
		},
		{Node: "c", Outcome: "skipped", Reason: "the node is stopped"},
	}})
	want := `==> a <==
free: 1Gi

==> b <==
oops
[the rest of the output is cut off]

NODE  RESULT     EXIT  TIME  NOTE
a     succeeded  0     1.0s
b     failed     2     1.0s  exit status 2
c     skipped    -     -     the node is stopped
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
