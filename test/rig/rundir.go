//go:build linux

package rig

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"multipass-autoscaler/test/rig/internal/cache"
	"multipass-autoscaler/test/rig/internal/cgroup"
	"multipass-autoscaler/test/rig/internal/lock"
)

// runDirs holds the guests' disks, and what root runs and removes. So it is on disk, where no other user can make it first.
const runDirs = "/var/lib/multipass-autoscaler-rig"

// cpuShares weighs a whole rig as eight of the host's processes, not as one.
const cpuShares = "8192"

// runDir holds everything of one rig that can outlast its processes. It is locked while the rig lives.
type runDir struct {
	path string
	held *os.File
}

// newRunDir first removes what killed rigs left.
func newRunDir() (runDir, error) {
	if err := os.MkdirAll(runDirs, 0o700); err != nil {
		return runDir{}, err
	}
	all, err := lock.Wait(runDirs, os.O_RDONLY)
	if err != nil {
		return runDir{}, err
	}
	defer all.Close()
	earlier, _ := filepath.Glob(filepath.Join(runDirs, "rig-*")) // The pattern is sound.
	for _, path := range earlier {
		if held, err := lock.Try(path, os.O_RDONLY); err == nil {
			if err := (runDir{path, held}).remove(); err != nil {
				return runDir{}, err
			}
		}
	}
	path, err := os.MkdirTemp(runDirs, "rig-")
	if err != nil {
		return runDir{}, err
	}
	held, err := lock.Wait(path, os.O_RDONLY)
	return runDir{path, held}, err
}

func (d runDir) fill(results cache.Results) error {
	const commands = "multipass-autoscaler/test/rig/cmd/"
	compile := exec.Command("go", "build", "-o", filepath.Join(d.path, "bin")+"/", commands+"multipass", commands+"firmware")
	if output, err := compile.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", compile, err, output)
	}
	if results.VM != "" {
		if err := os.Symlink(results.VM, filepath.Join(d.path, "vm")); err != nil {
			return err
		}
	}
	return errors.Join(
		os.Symlink(results.Debian, filepath.Join(d.path, "debian")),
		os.Symlink(results.Disk, filepath.Join(d.path, "disk")),
		os.Symlink(results.Archive, filepath.Join(d.path, "archive")),
		os.Symlink(results.Layers, filepath.Join(d.path, "layers")),
		os.Symlink(results.Kubernetes, filepath.Join(d.path, "kubernetes")),
		d.createCgroup(),
	)
}

// createCgroup nests the rig's group in the caller's, whose limits then hold, and records it first.
func (d runDir) createCgroup() error {
	own, err := cgroup.Own()
	if err != nil {
		return err
	}
	group := own.Child(filepath.Base(d.path))
	text, err := json.Marshal(group)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(d.path, "cgroup.json"), text, 0o600); err != nil {
		return err
	}
	if err := group.Create(); err != nil {
		return err
	}
	return group.Set("cpu", "cpu.shares", cpuShares)
}

func readCgroup(dir string) (group cgroup.Group, err error) {
	text, err := os.ReadFile(filepath.Join(dir, "cgroup.json"))
	if err == nil {
		err = json.Unmarshal(text, &group)
	}
	return group, err
}

func (d runDir) removeCgroup() error {
	group, _ := readCgroup(d.path) // Without a whole record, no group was made.
	return group.Remove()
}

func (d runDir) remove() error {
	defer d.held.Close()
	if err := d.removeCgroup(); err != nil {
		return err
	}
	return os.RemoveAll(d.path)
}
