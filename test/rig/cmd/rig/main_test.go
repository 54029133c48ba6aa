//go:build e2e && linux

package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig/internal/cgroup"
)

// asProgram makes the test binary the rig command.
const asProgram = "RIG_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	m.Run()
}

// inNewRig prepares a script's run in a rig that is killed if it hangs.
func inNewRig(t *testing.T, script string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, os.Args[0], "bash", "-euc", script)
	cmd.Env, cmd.Stderr = append(os.Environ(), asProgram+"=1"), os.Stderr
	return cmd
}

// Which of the daemon's threads enters the guest is chance, so there are many mounts.
func TestPurgeEndsAndSparesMountedFiles(t *testing.T) {
	output, err := inNewRig(t, `dir=$(mktemp -d -p "$RIG_DIR")
		echo kept >"$dir/file"
		multipass launch --name a >/dev/null
		multipass stop a >/dev/null
		for i in {1..100}; do multipass mount "$dir" "a:/mnt/$i" >/dev/null; done
		multipass start a >/dev/null
		multipass exec a -- sudo cat /mnt/100/file
		multipass delete --purge a
		cat "$dir/file"`).Output()
	if string(output) != "kept\nkept\n" || err != nil {
		t.Errorf("want the file's text from before and after the purge, got %q and %v", output, err)
	}
}

// busyRig makes a temporary file and a guest with a frozen container, names its directory, and fails when stdin ends.
const busyRig = `mktemp >/dev/null
	multipass launch --name a >/dev/null
	multipass exec a -- sudo sh -ec 'cd /sys/fs/cgroup/freezer; mkdir container; systemd-run --quiet --unit container sleep 600
		systemctl show --value -p MainPID container >container/cgroup.procs; echo FROZEN >container/freezer.state' </dev/null
	echo "$MULTIPASS_RIG"
	read -r`

func TestNothingOutlastsARig(t *testing.T) {
	for name, signal := range map[string]os.Signal{"failed": nil, "interrupted": os.Interrupt, "killed": os.Kill} {
		t.Run(name, func(t *testing.T) {
			temporary := t.TempDir()
			cmd := inNewRig(t, busyRig)
			cmd.Env = append(cmd.Env, "TMPDIR="+temporary)
			dir := endWith(t, cmd, signal)
			if signal == os.Kill {
				wantNoEntry(t, dir)
				must.Succeed(t, inNewRig(t, "true").Run())
			}

			own, err := cgroup.Own()
			must.Succeed(t, err)
			for _, pattern := range slices.AppendSeq([]string{dir, temporary + "/*"}, maps.Values(own.Child(filepath.Base(dir)))) {
				if left, _ := filepath.Glob(pattern); left != nil {
					t.Errorf("%s is left", left)
				}
			}
		})
	}
}

// endWith starts busyRig, ends it with the signal or else by its stdin, and returns its directory.
func endWith(t *testing.T, cmd *exec.Cmd, signal os.Signal) (dir string) {
	stdin, err := cmd.StdinPipe()
	must.Succeed(t, err)
	stdout, err := cmd.StdoutPipe()
	must.Succeed(t, err)
	must.Succeed(t, cmd.Start())
	_, err = fmt.Fscanln(stdout, &dir)
	must.Succeed(t, err)
	must.Succeed(t, exec.Command(filepath.Join(dir, "enter"), "multipass", "exec", "a", "--", "true").Run())

	if signal == nil {
		must.Succeed(t, stdin.Close())
	} else {
		must.Succeed(t, cmd.Process.Signal(signal))
	}
	if cmd.Wait() == nil {
		t.Error("the rig reports success")
	}
	return dir
}

// wantNoEntry passes too if another rig on this host has removed the script already.
func wantNoEntry(t *testing.T, dir string) {
	output, err := exec.Command(filepath.Join(dir, "enter"), "true").CombinedOutput()
	if !os.IsNotExist(err) && !strings.Contains(string(output), "has ended") {
		t.Errorf("entering a rig that has ended gave %q and %v", output, err)
	}
}
