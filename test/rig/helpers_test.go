//go:build e2e && linux

package rig_test

import (
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
)

var theRig *rig.Rig

func TestMain(m *testing.M) {
	rig.Main(func(r *rig.Rig) int {
		theRig = r
		return m.Run()
	})
}

func resetAfter(t *testing.T) {
	t.Cleanup(func() { must.Succeed(t, theRig.Reset()) })
}

type result struct {
	Stdout string
	Stderr string
	Exit   int
}

func run(t *testing.T, dir, stdin string, args ...string) result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), rig.Multipass, args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		must.Succeed(t, err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func succeed(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	got := run(t, "", stdin, args...)
	if got.Exit != 0 {
		t.Fatalf("multipass %q: %+v", args, got)
	}
	return strings.TrimSpace(got.Stdout)
}

func launch(t *testing.T, name, cloudInit string) {
	t.Helper()
	resetAfter(t)
	succeed(t, cloudInit, "launch", "--name", name, "--cloud-init", "-")
}

func asRoot(t *testing.T, vm, script string) string {
	t.Helper()
	return succeed(t, "", "exec", vm, "--", "sudo", "bash", "-euo", "pipefail", "-c", script)
}

// background starts a client and returns once the daemon has its command line, which must be new to the log.
func background(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), rig.Multipass, args...)
	must.Succeed(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	eventually(t, "the command is logged", func() bool { return logged(args...).Args != nil })
	return cmd
}

func logged(args ...string) rig.Command {
	for _, command := range theRig.Commands() {
		if slices.Equal(command.Args, args) {
			return command
		}
	}
	return rig.Command{}
}

func awaitState(t *testing.T, vm, state string) {
	t.Helper()
	eventually(t, vm+" is "+state, func() bool {
		return strings.Contains(run(t, "", "", "info", "--no-runtime-information", "--format=json", vm).Stdout, `"`+state+`"`)
	})
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		if !done() {
			return errors.New("waiting until " + what)
		}
		return nil
	})
}
