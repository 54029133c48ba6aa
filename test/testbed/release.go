//go:build e2e

package testbed

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
)

// release is the last commit whose store has format 1, and whose guests call the host.
const release = "b4d3537"

// ReleasePort is where the release listens on the bridge.
const ReleasePort = 8086

// ReleaseSettings is Settings for the release too, which refuses a repository whose key has expired.
func (h *Host) ReleaseSettings() string {
	return strings.Replace(h.Settings(rig.Containerd2), "/kubernetes", "/unexpired", 1)
}

func cloneHasRelease() bool {
	return exec.Command("git", "cat-file", "-e", release+"^{commit}").Run() == nil
}

// inRelease runs a shell command among the release's files, which it unpacks in a directory.
func inRelease(dir, command string) error {
	const unpack = `git -C "$(git rev-parse --show-toplevel)" archive "$1" | tar -x -C "$2"; cd "$2"; `
	_, err := Output(exec.Command("bash", "-euo", "pipefail", "-c", unpack+command, "bash", release, dir))
	return err
}

// downloadReleaseModules must run outside the rig, which has no network.
func downloadReleaseModules() error {
	if !cloneHasRelease() {
		return nil
	}
	dir, err := os.MkdirTemp("", "release-")
	if err != nil {
		return err
	}
	return errors.Join(inRelease(dir, "go mod download"), os.RemoveAll(dir))
}

// BuildRelease returns the path of its program.
func BuildRelease(t testing.TB) string {
	if !cloneHasRelease() {
		t.Skipf("this clone lacks the commit %s; run git fetch --unshallow", release)
	}
	dir := t.TempDir()
	must.Succeed(t, inRelease(dir, "go build -buildvcs=false -o released ./cmd/multipass-autoscaler"))
	return filepath.Join(dir, "released")
}
