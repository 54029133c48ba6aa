//go:build linux

// Package cache runs the recipes that make what a rig serves, and keeps their results for every rig of this user.
package cache

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"multipass-autoscaler/test/rig/internal/lock"
)

// Results holds the directories that a rig needs.
type Results struct {
	// Debian holds the directory root, with what every disk starts from.
	Debian string
	Disk   string
	// VM holds the image for a hypervisor, and is empty unless that was asked for.
	VM      string
	Archive string
	Layers  string
	// Kubernetes holds a directory of programs for each release.
	Kubernetes string
}

// Options says what a rig is to serve.
type Options struct {
	// Kubernetes is a directory of programs to take in place of conda-forge's.
	Kubernetes string
	// VM asks for an image for a hypervisor too.
	VM bool
}

// Build runs, side by side, each recipe in the directory whose result is not in the cache yet.
// A recipe is a directory with a build.sh, which finds its own files in $RECIPE and the result of each
// recipe that it needs in a variable of that name, and fills $OUT.
func Build(recipes string, options Options) (Results, error) {
	userCache, err := os.UserCacheDir()
	if err != nil {
		return Results{}, err
	}
	c := cache{recipes: recipes, dir: filepath.Join(userCache, "multipass-autoscaler-rig")}
	if err := os.MkdirAll(c.dir, 0o755); err != nil {
		return Results{}, err
	}
	key, debian, conda, programs := c.step("key"), c.step("debian"), c.step("conda"), c.step("programs")
	kubernetes := c.step("kubernetes", given("kubernetes_programs", options.Kubernetes), given("changed", lastChange(options.Kubernetes)))
	ubuntu := c.step("ubuntu", key)
	disk, vm := c.step("disk", debian, ubuntu), given("vm", "")
	if options.VM {
		vm = c.step("vm", debian, ubuntu)
	}
	archive := c.step("archive", key, debian, conda, programs, kubernetes)
	layers := c.step("layers", debian, conda, programs, kubernetes)
	dirs, err := results(disk, archive, layers, kubernetes, vm, debian)
	if err != nil {
		return Results{}, err
	}
	return Results{Disk: dirs[0], Archive: dirs[1], Layers: dirs[2], Kubernetes: dirs[3], VM: dirs[4], Debian: dirs[5]}, nil
}

type cache struct {
	recipes string
	dir     string
}

type step struct {
	name   string
	result func() (string, error)
}

// given is an input that no recipe makes.
func given(name, value string) step {
	return step{name, func() (string, error) { return value, nil }}
}

// lastChange tells the contents of a directory from those that it had before. Its recipe reports one that is missing.
func lastChange(dir string) string {
	var newest time.Time
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(dir, entry.Name())); err == nil && info.ModTime().After(newest) {
			newest = info.ModTime()
		}
	}
	return newest.UTC().String()
}

func (c cache) step(name string, needs ...step) step {
	return step{name, sync.OnceValues(func() (string, error) {
		dirs, err := results(needs...)
		if err != nil {
			return "", err
		}
		var inputs []string
		for i, need := range needs {
			inputs = append(inputs, strings.ToUpper(need.name)+"="+dirs[i])
		}
		return c.ensure(name, inputs)
	})}
}

func results(steps ...step) ([]string, error) {
	dirs := make([]string, len(steps))
	var group errgroup.Group
	for i, s := range steps {
		group.Go(func() (err error) {
			dirs[i], err = s.result()
			return err
		})
	}
	return dirs, group.Wait()
}

func (c cache) ensure(name string, inputs []string) (string, error) {
	recipe := filepath.Join(c.recipes, name)
	key, err := fingerprint(os.DirFS(recipe), inputs)
	if err != nil {
		return "", err
	}
	result := filepath.Join(c.dir, name+"-"+key)
	held, err := lock.Wait(result+".lock", os.O_CREATE)
	if err != nil {
		return "", err
	}
	defer held.Close()
	if _, err := os.Stat(result); err == nil {
		return result, nil
	}
	fmt.Fprintf(os.Stderr, "rig: building %s\n", name)
	start := time.Now()
	if err := run(recipe, inputs, result); err != nil {
		return "", fmt.Errorf("building %s, which needs micromamba and the packages in test/rig/packages.txt: %w", name, err)
	}
	fmt.Fprintf(os.Stderr, "rig: built %s in %s\n", name, time.Since(start).Round(time.Second))
	return result, nil
}

func fingerprint(recipe fs.FS, inputs []string) (string, error) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", inputs)
	err := fs.WalkDir(recipe, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(recipe, path)
		fmt.Fprintf(hash, "%q%q", path, content)
		return err
	})
	return fmt.Sprintf("%.6x", hash.Sum(nil)), err
}

// run makes the result appear whole or not at all.
func run(recipe string, inputs []string, result string) error {
	work := result + ".work"
	out := filepath.Join(work, "out")
	if err := os.RemoveAll(work); err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	// In namespaces of its own, a killed recipe leaves nothing mounted where RemoveAll would follow,
	// and no process that writes into the next attempt's directory.
	cmd := exec.Command("unshare", "--mount-proc", "--pid", "--kill-child", "bash", "-euo", "pipefail", "-c", `umask 022; . "$RECIPE/build.sh"`)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Dir = work
	cmd.Env = append(append(cmd.Environ(), inputs...), "RECIPE="+recipe, "OUT="+out)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return os.Rename(out, result)
}
