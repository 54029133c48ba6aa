//go:build linux

package rig

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"multipass-autoscaler/internal/tools/sandbox/programs"
	"multipass-autoscaler/test/rig/internal/cache"
)

// home is where init.sh shows the run directory.
const home = "/run/rig"

const insideVariable = "MULTIPASS_RIG"

var (
	//go:embed init.sh
	initScript string
	//go:embed enter.sh
	enterScript string
)

// Main starts this program again in new network, mount and process namespaces, calls run there, and exits with its
// result. Everything that run starts can reach the guests, has no route out, and ends with it. In a test:
//
//	func TestMain(m *testing.M) { rig.Main(func(r *rig.Rig) int { theRig = r; return m.Run() }) }
func Main(run func(*Rig) int) {
	status, err := enter(run)
	if err != nil {
		fmt.Fprintln(os.Stderr, "rig:", err)
		status = 1
	}
	os.Exit(status)
}

// Inside tells the run of this program that Main has started in a rig from the one before, which has the host's network.
func Inside() bool { return os.Getenv(insideVariable) != "" }

func enter(run func(*Rig) int) (int, error) {
	if !Inside() {
		return launch()
	}
	r, err := open()
	if err != nil {
		return 0, err
	}
	return run(r), nil
}

// Build fills the cache that all rigs share. Main does so too, if need be.
func Build() error {
	_, err := build()
	return err
}

func build() (cache.Results, error) {
	if os.Geteuid() != 0 {
		return cache.Results{}, errors.New("guests are made of namespaces, cgroups and loop devices; run as root")
	}
	source, err := exec.Command("go", "list", "-f", "{{.Dir}}", "-find", "multipass-autoscaler/test/rig").Output()
	if err != nil {
		return cache.Results{}, fmt.Errorf("finding the rig's recipes; run inside the checkout: %w", err)
	}
	options := cache.Options{Kubernetes: os.Getenv(programs.KubernetesVariable), VM: Real()}
	if options.Kubernetes != "" && !filepath.IsAbs(options.Kubernetes) {
		return cache.Results{}, fmt.Errorf("$%s must be an absolute path", programs.KubernetesVariable)
	}
	return cache.Build(filepath.Join(strings.TrimSpace(string(source)), "recipes"), options)
}

func launch() (status int, err error) {
	results, err := build()
	if err != nil {
		return 0, err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	dir, err := newRunDir()
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, dir.remove()) }()
	if err := dir.fill(results); err != nil {
		return 0, err
	}
	return runInside(ctx, dir)
}

func runInside(ctx context.Context, dir runDir) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", initScript, "rig", dir.path, self}, os.Args[1:]...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), insideVariable+"="+dir.path)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		Pdeathsig:  syscall.SIGKILL,
	}
	runtime.LockOSThread() // The death signal follows the thread that started the child.
	err = supervise(cmd, dir)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil
	}
	return 0, err
}

// supervise runs a rig's first process. Wait would not return while a container is frozen, as each is for a moment
// when runc sets it up. So a pipe tells of the end, and removing the cgroup then thaws what is left.
func supervise(first *exec.Cmd, dir runDir) error {
	ended, alive, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ended.Close()
	first.ExtraFiles = []*os.File{alive}
	if err := errors.Join(first.Start(), alive.Close()); err != nil {
		return err
	}
	scriptErr := writeEnterScript(dir.path, first.Process.Pid)
	_, pipeErr := io.ReadAll(ended)
	return errors.Join(scriptErr, pipeErr, dir.removeCgroup(), first.Wait())
}

func writeEnterScript(dir string, pid int) error {
	return os.WriteFile(filepath.Join(dir, "enter"), []byte(strings.Replace(enterScript, "@PID@", strconv.Itoa(pid), 1)), 0o755)
}

// EnterScript is the path of a script that runs its arguments in this rig, from outside it.
func (r *Rig) EnterScript() string {
	return filepath.Join(os.Getenv(insideVariable), "enter")
}
