package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"multipass-autoscaler/test/must"
)

// Process is a program in the background.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	done    chan struct{}
	err     error
}

// Start runs a command at most until the test ends. If that has failed, it shows the output's end.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{cmd: cmd, logPath: filepath.Join(t.TempDir(), "output"), done: make(chan struct{})}
	log, err := os.Create(p.logPath)
	must.Succeed(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	must.Succeed(t, cmd.Start())
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			lines := strings.Split(p.Log(), "\n")
			t.Logf("%s:\n%s", filepath.Base(cmd.Path), strings.Join(lines[max(0, len(lines)-150):], "\n"))
		}
	})
	return p
}

// PID is the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns stdout and stderr so far.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logPath) // Start made it
	return string(log)
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Kill sends SIGKILL and waits. The process's children live on.
func (p *Process) Kill() { _ = p.end(os.Kill) }

// Interrupt is Ctrl-C. It returns how the process ended.
func (p *Process) Interrupt() error { return p.end(os.Interrupt) }

func (p *Process) end(signal os.Signal) error {
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	<-p.done
	return p.err
}

// KillWithChild is Kill for an up that runs in front, and for its provider.
func (p *Process) KillWithChild(t testing.TB) {
	t.Helper()
	children, err := (&process.Process{Pid: int32(p.PID())}).Children()
	if err != nil || len(children) != 1 {
		t.Fatalf("want the provider as the one child of up, got %v, %v", children, err)
	}
	must.Succeed(t, children[0].Kill())
	p.Kill()
}
