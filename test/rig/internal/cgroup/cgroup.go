//go:build linux

// Package cgroup manages one control group across all the hierarchies of a cgroup v1 host.
package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Root is where the hierarchies are mounted, on the host and in guests.
const Root = "/sys/fs/cgroup"

// The hierarchies that have no controller. systemd tracks processes in them.
const (
	Systemd = "systemd"
	Unified = "unified"
)

// Group maps the name of each hierarchy to the group's directory in it.
type Group map[string]string

// Own returns the group of this process.
func Own() (Group, error) {
	text, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	group := Group{}
	for line := range strings.Lines(string(text)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		hierarchy := strings.TrimPrefix(fields[1], "name=")
		if hierarchy == "" {
			hierarchy = Unified
		}
		group[hierarchy] = filepath.Join(Root, hierarchy, fields[2])
	}
	if group["memory"] == "" || group[Unified] == "" {
		return nil, errors.New("the rig needs the hybrid cgroup layout; boot with systemd.unified_cgroup_hierarchy=0")
	}
	return group, nil
}

// Child names a group below this one.
func (g Group) Child(name string) Group {
	child := Group{}
	for hierarchy, dir := range g {
		child[hierarchy] = filepath.Join(dir, name)
	}
	return child
}

// Create makes the group, with the CPUs of its parent.
func (g Group) Create() error {
	for _, dir := range g {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
		inherited, err := os.ReadFile(filepath.Join(filepath.Dir(g["cpuset"]), file))
		if err != nil {
			return err
		}
		if err := g.Set("cpuset", file, string(inherited)); err != nil {
			return err
		}
	}
	return nil
}

// Set writes a file of the hierarchy that has the controller.
func (g Group) Set(controller, file, value string) error {
	for hierarchy, dir := range g {
		if slices.Contains(strings.Split(hierarchy, ","), controller) {
			return os.WriteFile(filepath.Join(dir, file), []byte(value), 0)
		}
	}
	return errors.New("the host has no cgroup controller " + controller)
}

// Join moves this process into the group.
func (g Group) Join() error {
	for _, dir := range g {
		if err := os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte("0"), 0); err != nil {
			return err
		}
	}
	return nil
}

// ThawAll thaws the group and those below it in the v1 freezer. It skips groups that go meanwhile.
func (g Group) ThawAll() {
	_ = filepath.WalkDir(g["freezer"], func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "freezer.state" {
			_ = os.WriteFile(path, []byte("THAWED"), 0)
		}
		return nil
	})
}

// Remove deletes the group and those below it, giving their last processes a minute to exit.
// It thaws them, as a killed process stays until then.
func (g Group) Remove() error {
	deadline := time.Now().Add(time.Minute)
	var failures []error
	for _, dir := range g {
		err := removeTree(dir)
		for errors.Is(err, syscall.EBUSY) && time.Now().Before(deadline) {
			g.ThawAll()
			time.Sleep(10 * time.Millisecond)
			err = removeTree(dir)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func removeTree(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, removeTree(filepath.Join(dir, entry.Name())))
		}
	}
	return errors.Join(err, os.Remove(dir))
}
