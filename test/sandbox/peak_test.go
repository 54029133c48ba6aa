//go:build unix

package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

// peakFileVariable has the test's program run its arguments in place of the tests, and write their peak memory to a file.
const peakFileVariable = "SANDBOX_TEST_PEAK_FILE"

// runMeasured starts a command from a new process, because a child's peak starts at its parent's, and the tests grow large.
func runMeasured(t *testing.T, cmd *exec.Cmd) (peakKiB int, failure error) {
	file := filepath.Join(t.TempDir(), "peak")
	self, err := os.Executable()
	must.Succeed(t, err)
	cmd.Path, cmd.Args, cmd.Env = self, append([]string{self}, cmd.Args...), append([]string{peakFileVariable + "=" + file}, cmd.Env...)
	_, failure = testbed.Output(cmd)
	peakKiB, err = strconv.Atoi(sampleAt(t, file))
	must.Succeed(t, err)
	return peakKiB, failure
}

func measure(file string, argv []string) (exitCode int) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		panic(err)
	}
	if err := os.WriteFile(file, fmt.Append(nil, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss), 0o600); err != nil {
		panic(err)
	}
	return cmd.ProcessState.ExitCode()
}
