//go:build unix

package masterkube

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/masterkube/progress"
	"multipass-autoscaler/test/must"
)

const upMessage = `echo '{"summary":{"cluster":"dev"}}'; `

// spawnScript runs a shell in the provider's place.
func spawnScript(ctx context.Context, t *testing.T, c Cluster, script string) (*Process, error) {
	must.Succeed(t, c.claim())
	return c.spawn(ctx, "sh", []string{"-c", script})
}

func TestTheChildsProgressAndErrorReachTheUser(t *testing.T) {
	c := newCluster(t, "")
	var events []progress.Event
	c.Report = func(event progress.Event) { events = append(events, event) }
	_, err := spawnScript(t.Context(), t, c, `echo '{"event":{"kind":"started","text":"Booting"}} {"error":"no room"}'; echo details >&2`)
	wantError(t, err, "no room")
	if diff := cmp.Diff([]progress.Event{{Kind: progress.Started, Text: "Booting"}}, events); diff != "" {
		t.Error(diff)
	}
	var log strings.Builder
	must.Succeed(t, c.Logs(t.Context(), &log, false))
	if log.String() != "details\n" {
		t.Errorf("the log is %q", &log)
	}
}

func TestAChildThatDiesIsAFailure(t *testing.T) {
	_, err := spawnScript(t.Context(), t, newCluster(t, ""), "exit 0")
	wantError(t, err, "ended before the cluster was up")

	p, err := spawnScript(t.Context(), t, newCluster(t, ""), upMessage+"exit 3")
	must.Succeed(t, err)
	wantError(t, p.Wait(io.Discard), "exit status 3")
}

func TestAnInterruptEndsTheChildThroughItsStdin(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	p, err := spawnScript(ctx, t, newCluster(t, ""), upMessage+"cat")
	must.Succeed(t, err)
	interrupt()
	must.Succeed(t, p.Wait(io.Discard))

	ctx, interrupt = context.WithCancel(t.Context())
	defer interrupt()
	c := newCluster(t, "")
	c.Report = func(progress.Event) { interrupt() }
	if _, err := spawnScript(ctx, t, c, `echo '{"event":{}}'; cat`); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyADetachedChildOutlivesItsParent(t *testing.T) {
	for stdin, want := range map[string]bool{"": true, detachLine: false} {
		ended := false
		endWithParent(strings.NewReader(stdin), func() { ended = true })
		if ended != want {
			t.Errorf("after %q, ended is %v", stdin, ended)
		}
	}
}
