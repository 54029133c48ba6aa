// Package statedir says where a cluster's files live, and writes them safely.
package statedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Cluster returns the default state directory of a cluster.
func Cluster(name string) (string, error) {
	base, err := userStateDir()
	if err != nil {
		return "", fmt.Errorf("finding your state directory: %w; pass --state-dir", err)
	}
	return filepath.Join(base, "multipass-autoscaler", name), nil
}

// Sandbox returns the default state directory of a cluster's sandbox. No cluster's name has a dot.
func Sandbox(name string) (string, error) {
	return Cluster(name + ".sandbox")
}

// Claims returns the directory in which the user's clusters tell each other what they take of the host.
func Claims() (string, error) { return Cluster(".claims") }

// ImageCache returns the directory of the public images that the user's clusters share.
func ImageCache() (string, error) { return inUserCache("multipass-autoscaler-images") }

// ProgramCache returns the directory of the programs that the user's sandboxes share.
func ProgramCache() (string, error) { return inUserCache("multipass-autoscaler-programs") }

func inUserCache(name string) (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding your cache directory: %w", err)
	}
	return filepath.Join(base, name), nil
}

// Kubeconfig is the file that gives admin access to a cluster made by up or sandbox.
func Kubeconfig(stateDir string) string { return filepath.Join(stateDir, "kubeconfig") }

// Record is the file in which up notes how it has set a cluster up.
func Record(stateDir string) string { return filepath.Join(stateDir, "cluster.json") }

// SandboxControlPlane is the directory, within a state directory, of a sandbox's control plane.
const SandboxControlPlane = "sandbox-control-plane"

// IsSandbox reports whether a directory's kubeconfig is a hard link to that of a sandbox's control plane.
func IsSandbox(stateDir string) bool {
	published, _ := os.Lstat(Kubeconfig(stateDir))
	original, _ := os.Lstat(Kubeconfig(filepath.Join(stateDir, SandboxControlPlane)))
	return os.SameFile(published, original)
}

func userStateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%, which does not roam to hosts that lack the VMs.
	case "darwin":
		return os.UserConfigDir()
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

// WriteFile replaces a file in one step, so that a crash leaves the old content or the new.
// Only its owner can read the file, and any directory that had to be made for it.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return os.Rename(temp.Name(), path)
}

// Same reports whether two paths lead to one file or directory.
func Same(a, b string) bool {
	if a == b {
		return true
	}
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// RemoveIfEmpty leaves a symbolic link alone, which only the user can have made.
func RemoveIfEmpty(dir string) {
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		os.Remove(dir)
	}
}

// RemoveMatches removes the files of a directory that match any of the patterns, which have slashes.
func RemoveMatches(dir string, patterns ...string) (err error) {
	for _, pattern := range patterns {
		matches, malformed := fs.Glob(os.DirFS(dir), pattern)
		err = errors.Join(err, malformed)
		for _, match := range matches {
			err = errors.Join(err, os.Remove(filepath.Join(dir, match)))
		}
	}
	return err
}
