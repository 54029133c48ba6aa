//go:build e2e && linux

package rig_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"multipass-autoscaler/test/must"
)

func TestKilledClientCancelsNothing(t *testing.T) {
	resetAfter(t)
	resume := theRig.HangDaemon()
	defer resume()
	args := []string{"launch", "--name", "a"}
	must.Succeed(t, background(t, args...).Process.Kill())
	eventually(t, "the kill is logged", func() bool { return logged(args...).Exit == -1 })
	resume()
	awaitState(t, "a", "Running")
}

func TestSlowStopBlocksTheDaemon(t *testing.T) {
	launch(t, "a", "")
	dir, err := theRig.VisibleDir()
	must.Succeed(t, err)
	succeed(t, "", "mount", dir, "a:/host")
	asRoot(t, "a", `systemd-run --remain-after-exit -p RequiresMountsFor=/host \
		-p ExecStop='/bin/sh -c "touch /host/stopping; until test -e /host/go; do sleep 0.1; done"' true`)

	background(t, "stop", "a")
	eventually(t, "the guest is stopping", func() bool {
		_, err := os.Stat(filepath.Join(dir, "stopping"))
		return err == nil
	})
	if got := run(t, "", "", "start", "--timeout", "1", "ghost"); got.Exit != 5 {
		t.Errorf("a command during the stop gave %+v, want a timeout", got)
	}
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o644))
	awaitState(t, "a", "Stopped")
}

func TestFrozenGuestHangsOnlyPlainList(t *testing.T) {
	launch(t, "a", "")
	must.Succeed(t, theRig.Freeze("a"))
	awaitState(t, "a", "Running")
	if got := run(t, "", "", "exec", "a", "--", "true"); got.Exit != 2 || !strings.Contains(got.Stderr, "Timeout connecting") {
		t.Errorf("exec gave %+v, want a failure to connect", got)
	}

	list := background(t, "list")
	eventually(t, "the daemon hangs", func() bool { return run(t, "", "", "start", "--timeout", "1", "a").Exit == 5 })
	must.Succeed(t, theRig.Thaw("a"))
	must.Succeed(t, list.Wait())

	must.Succeed(t, theRig.Freeze("a"))
	succeed(t, "", "delete", "--purge", "a")
}

func TestPurgeEndsAFrozenContainer(t *testing.T) {
	launch(t, "a", "")
	asRoot(t, "a", `cd /sys/fs/cgroup/freezer && mkdir container && systemd-run --unit container sleep 600 &&
		systemctl show --value -p MainPID container >container/cgroup.procs && echo FROZEN >container/freezer.state`)
	succeed(t, "", "delete", "--purge", "a")
}

func TestLaunchSucceedsThoughPurged(t *testing.T) {
	resetAfter(t)
	dir, err := theRig.VisibleDir()
	must.Succeed(t, err)
	slow := filepath.Join(dir, "slow.yaml")
	must.Succeed(t, os.WriteFile(slow, []byte("bootcmd: [sleep 600]"), 0o644))
	client := background(t, "launch", "--name", "a", "--cloud-init", slow)
	awaitState(t, "a", "Unknown")
	succeed(t, "", "delete", "--purge", "a")
	must.Succeed(t, client.Wait())
}

func TestGuestOutlivesDaemonRestart(t *testing.T) {
	launch(t, "a", "")
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := asRoot(t, "a", bootID)
	theRig.StopDaemon()()
	if after := asRoot(t, "a", bootID); after != before {
		t.Errorf("the boot ID went from %s to %s", before, after)
	}
}

func TestStdinIsCutForExecOnly(t *testing.T) {
	launch(t, "a", "")
	big := strings.Repeat("x", 3_000_000)
	if got := succeed(t, big, "exec", "a", "--", "wc", "-c"); got != "2097152" {
		t.Errorf("exec passed on %s bytes", got)
	}
	succeed(t, big, "transfer", "-", "a:.ssh/big")
	if got := succeed(t, "", "transfer", "a:/home/ubuntu/.ssh/big", "-"); got != big {
		t.Errorf("transfer brought back %d bytes of %d", len(got), len(big))
	}
}

func TestHiddenAndTemporaryPathsAreOutOfReach(t *testing.T) {
	launch(t, "a", "")
	visible, err := theRig.VisibleDir()
	must.Succeed(t, err)
	for dir, reachable := range map[string]bool{visible: true, filepath.Join(visible, ".cache"): false, t.TempDir(): false} {
		file := filepath.Join(dir, "file")
		must.Succeed(t, os.MkdirAll(dir, 0o755))
		must.Succeed(t, os.WriteFile(file, nil, 0o644))
		for _, args := range [][]string{{"transfer", file, "a:."}, {"transfer", "a:/etc/hostname", file}, {"mount", dir, "a"}} {
			if got := run(t, "", "", args...); (got.Exit == 0) != reachable {
				t.Errorf("multipass %q gave %+v", args, got)
			}
		}
	}
}
