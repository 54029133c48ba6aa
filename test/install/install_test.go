// Package install_test checks that the program works without the checkout that it was built in.
package install_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
)

// TestInstall builds the last commit, not the work tree.
func TestInstall(t *testing.T) {
	if _, err := exec.LookPath("dpkg-deb"); err != nil || runtime.GOOS != "linux" {
		t.Skip("needs Linux and dpkg-deb")
	}
	root := sandboxtest.Root(t)
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		t.Skip("needs a git checkout")
	}
	t.Setenv("MAKEFLAGS", "")
	dir := t.TempDir()
	clone := filepath.Join(dir, "clone")
	run(t, dir, "git", "clone", "--quiet", "--depth=1", "file://"+root, clone)
	commit := strings.TrimSpace(run(t, clone, "git", "rev-parse", "--short=12", "HEAD"))
	// -trimpath would compile every dependency again.
	run(t, clone, "make", "install", "dist", "PREFIX="+filepath.Join(dir, "my prefix"), "VERSION=1.2.3", "PLATFORMS=linux/"+runtime.GOARCH, "RELEASE_FLAGS=")

	dist, archive := filepath.Join(clone, "dist"), "multipass-autoscaler_1.2.3_linux_"+runtime.GOARCH
	if sums := run(t, dist, "shasum", "-a", "256", "-c", "SHA256SUMS"); strings.Count(sums, ": OK") != 2 {
		t.Errorf("want the checksums of the archive and the .deb:\n%s", sums)
	}
	run(t, dist, "tar", "-xf", archive+".tar.gz", "-C", dir)
	run(t, dist, "dpkg-deb", "--extract", "multipass-autoscaler_1.2.3_"+runtime.GOARCH+".deb", filepath.Join(dir, "deb"))
	run(t, dir, "ls", archive+"/LICENSE", "deb/usr/share/doc/multipass-autoscaler/docs/commands.md")
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}

	t.Run("tutorial", func(t *testing.T) { followTheTutorial(t, filepath.Join(dir, "deb")) })

	t.Setenv("PATH", sandboxtest.Tools(t)+":"+os.Getenv("PATH"))
	t.Setenv("CLUSTER_AUTOSCALER", "none")
	for name, bin := range map[string]string{"make install": "my prefix/bin", "archive": archive, "deb": "deb/usr/bin"} {
		t.Run(name, func(t *testing.T) {
			program := filepath.Join(dir, bin, "multipass-autoscaler")
			if got := run(t, dir, program, "version"); !strings.Contains(got, "1.2.3 (commit "+commit+",") {
				t.Errorf("the version is %q, want commit %s", got, commit)
			}
			if got := run(t, dir, filepath.Join(dir, bin, "kubectl-pyflame"), "--help"); !strings.Contains(got, "kubectl pyflame -p POD") {
				t.Errorf("the plugin's help is\n%s", got)
			}
			scaleASandbox(t, program)
		})
	}
}

func scaleASandbox(t *testing.T, program string) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	empty := t.TempDir()
	var log strings.Builder
	sandbox := exec.Command(program, "sandbox")
	sandbox.Dir, sandbox.Stderr = empty, &log
	if err := sandbox.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := errors.Join(sandbox.Process.Signal(os.Interrupt), sandbox.Wait()); err != nil || t.Failed() {
			t.Errorf("the sandbox ended with %v:\n%s", err, &log)
		}
	}()
	sandboxtest.Eventually(t, func() error {
		_, err := output(t, empty, program, "status")
		return err
	})
	run(t, empty, program, "scale", "small", "1", "--wait")
	if status := run(t, empty, program, "status", "-o", "json"); !strings.Contains(status, `"ready": true`) {
		t.Errorf("no node is Ready:\n%s", status)
	}
}

func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	out, err := output(t, dir, args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func output(t *testing.T, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return string(out), nil
}
