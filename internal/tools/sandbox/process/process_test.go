//go:build unix

package process

import (
	"context"
	"strings"
	"testing"
)

func TestOneProgramsExitEndsTheGroupAndSaysWhy(t *testing.T) {
	group, err := NewGroup(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer group.Stop()
	if err := group.Start("sleeper", "sleep", "3600"); err != nil {
		t.Fatal(err)
	}
	if err := group.Start("quitter", "sh", "-c", "seq 100; exit 3"); err != nil {
		t.Fatal(err)
	}

	group.running.Wait()

	cause := context.Cause(group.Context()).Error()
	if !strings.HasPrefix(cause, "quitter ended (exit status 3)") || !strings.HasSuffix(cause, "quitter.log:\n91\n92\n93\n94\n95\n96\n97\n98\n99\n100") {
		t.Errorf("the cause is %q", cause)
	}
}
