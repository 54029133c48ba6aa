//go:build unix

package process

import (
	"io"
	"os/exec"
	"syscall"
)

// guard is a shell that leads a process group, and kills it when its input closes. The kernel
// closes that pipe however we end, kill -9 included. A group of their own also keeps Ctrl-C from
// the programs, so that we can still use them while we clean up.
type guard struct {
	shell *exec.Cmd
	input io.Closer
}

func newGuard() (*guard, error) {
	shell := exec.Command("/bin/sh", "-c", "read -r _; kill -s KILL 0")
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &guard{shell, input}, shell.Start()
}

func (g *guard) cover(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.shell.Process.Pid}
}

func (g *guard) release() {
	_ = g.input.Close()
	_ = g.shell.Wait() // It kills itself too.
}
