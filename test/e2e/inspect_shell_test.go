//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

func (in inspection) checkShell(t *testing.T) {
	const awkward = `a b; $(reboot) "it's"`
	cmd := in.cli.Command(t.Context(), "node", "shell", in.node, "--", "sh", "-c", `hostname; echo "$0"; cat; exit 7`, awkward)
	cmd.Stdin = strings.NewReader("piped")
	stdout, err := cmd.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); !failed || exit.ExitCode() != 7 || string(stdout) != in.node+"\n"+awkward+"\npiped" {
		t.Errorf("got %q, %v", stdout, err)
	}

	cmd = in.cli.Command(t.Context(), "node", "shell", in.node)
	screen, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 31, Cols: 97})
	must.Succeed(t, err)
	defer screen.Close()
	fmt.Fprint(screen, "stty size; echo resize$((1+1)); for i in $(seq 300); do [ \"$(stty size)\" = '40 120' ] && break; sleep 0.2; done; stty size; exit\n")
	var seen strings.Builder
	for buffer := make([]byte, 4096); !strings.Contains(seen.String(), "resize2"); {
		n, err := screen.Read(buffer)
		must.Succeed(t, err)
		seen.Write(buffer[:n])
	}
	must.Succeed(t, pty.Setsize(screen, &pty.Winsize{Rows: 40, Cols: 120}))
	_, _ = io.Copy(&seen, screen) // A terminal whose program has ended gives an error.
	must.Succeed(t, errors.Join(cmd.Wait(), wantText(seen.String(), "31 97\r"), wantText(seen.String(), "40 120\r")))

	_, err = in.cli.Try(t, "node", "shell", "nobody")
	must.Succeed(t, wantText(fmt.Sprint(err), `no VM named "nobody"`))
}

func (in inspection) checkLogs(t *testing.T) {
	must.Succeed(t, wantText(in.cli.Run(t, "node", "logs", in.node), "Successfully registered node"))
	if last := in.cli.Run(t, "node", "logs", in.node, "--tail", "2", "--unit", "containerd"); strings.Count(last, "\n") != 2 || strings.Contains(last, " kubelet[") {
		t.Errorf("got %s", last)
	}
	following := testbed.Start(t, in.cli.Command(t.Context(), "node", "logs", in.node, "-f", "--tail", "0", "-u", "marker"))
	sandboxtest.Eventually(t, func() error {
		_, _ = host.TryShell(t.Context(), in.node, "systemd-run --wait --collect --unit marker sh -c 'echo a-new-line; sleep 0.2'")
		return wantText(following.Log(), "a-new-line")
	})
	must.Succeed(t, following.Interrupt())
	sandboxtest.Eventually(t, func() error {
		if left, err := host.TryShell(t.Context(), in.node, "grep -lx journalctl /proc/[0-9]*/comm"); left != "" {
			return fmt.Errorf("journalctl runs on: %s (%w)", left, err)
		}
		return nil
	})
}
