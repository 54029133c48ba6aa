package main

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/proto/inspectpb"
)

func TestMistakesNeedNoProvider(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	for line, want := range map[string]struct {
		code    int
		message string
	}{
		"statu":                          {exitUsage, "did you mean start or status?"},
		"node stoop a":                   {exitUsage, "did you mean stop?"},
		"completion bahs":                {exitUsage, "did you mean bash?"},
		"node stop":                      {exitUsage, "missing NAME"},
		"node delete a b":                {exitUsage, `unexpected argument "b"`},
		"scale":                          {exitUsage, "missing GROUP and N"},
		"scale small +1":                 {exitUsage, "the group's new size"},
		"scale small 999999999999":       {exitUsage, "the group's new size"},
		"status -o yaml":                 {exitUsage, "use text or json"},
		"status -v high":                 {exitUsage, "use a number"},
		"status":                         {exitFailure, "no provider is running"},
		"status --config typo":           {exitFailure, "typo"},
		"fault list --state-dir missing": {exitFailure, "no provider is running"},
	} {
		stdout, stderr, code := runHere(t, strings.Fields(line)...)
		if stdout != "" || code != want.code || !strings.Contains(stderr, want.message) {
			t.Errorf("%s: exit code %d, stdout %q, stderr %q; want %v", line, code, stdout, stderr, want)
		}
	}
}

func TestAFailureAfterCtrlCIsAnInterruption(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	root := &cobra.Command{RunE: func(*cobra.Command, []string) error { return errors.New("cut short") }}
	root.SetOut(io.Discard)
	root.SetErr(io.Discard)
	if code := execute(ctx, root, []string{}); code != exitInterrupted {
		t.Errorf("exit code %d", code)
	}
}

func TestAFrameFitsTheScreen(t *testing.T) {
	got := frame(strings.Repeat("line\n", 30), 10)
	if strings.Count(got, "\n") != 9 || !strings.Contains(got, "22 more lines") {
		t.Errorf("got %q", got)
	}
}

func TestNoEscapeCodeOfAClustersObjectReachesTheTerminal(t *testing.T) {
	var shown strings.Builder
	cmd := &cobra.Command{}
	cmd.SetOut(&shown)
	list := &inspectpb.ListOperationsResponse{Operations: []*inspectpb.Operation{{Name: "a", ArgKeys: []string{"\x1b[2Jkey"}}}}
	err := addOutputFlag(cmd).printLine(cmd, list, "%s", admin.OperationTable(list))
	if err != nil || strings.Contains(shown.String(), "\x1b") || !strings.Contains(shown.String(), "key") {
		t.Errorf("got %q, %v", shown.String(), err)
	}
}
