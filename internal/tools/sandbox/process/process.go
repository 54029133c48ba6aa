// Package process runs programs that must not outlive this one.
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
)

const logLinesInError = 10

var errStopped = errors.New("stopped")

// Group is a set of programs that run in one directory, and end together.
type Group struct {
	// Env holds variables for the programs, unless our own environment has them.
	Env []string

	dir     string
	guard   *guard
	ctx     context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
}

// NewGroup returns an empty group, which the caller must stop.
func NewGroup(dir string) (*Group, error) {
	guard, err := newGuard()
	if err != nil {
		return nil, fmt.Errorf("guarding child processes: %w", err)
	}
	ctx, end := context.WithCancelCause(context.Background())
	return &Group{dir: dir, guard: guard, ctx: ctx, end: end}, nil
}

// Start runs the program at path, with its output in name.log. If it exits, the whole group ends.
func (g *Group) Start(name, path string, args ...string) error {
	log, err := os.OpenFile(filepath.Join(g.dir, name+".log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.CommandContext(g.ctx, path, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = g.dir, log, log
	cmd.Env = slices.Concat(g.Env, os.Environ())
	g.guard.cover(cmd)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", name, errors.Join(err, context.Cause(g.ctx)))
	}
	g.running.Go(func() {
		_ = cmd.Wait() // ProcessState says the same, and is set for a clean exit too.
		g.end(fmt.Errorf("%s ended (%s); the end of %s:\n%s", name, cmd.ProcessState, log.Name(), lastLines(log.Name())))
	})
	return nil
}

// Context ends with the group. Its cause says which program exited, and why.
func (g *Group) Context() context.Context { return g.ctx }

// Stop kills the programs and waits for them.
func (g *Group) Stop() {
	g.end(errStopped)
	g.running.Wait()
	g.guard.release()
}

func lastLines(path string) []byte {
	log, err := os.ReadFile(path)
	if err != nil {
		return []byte(err.Error())
	}
	lines := bytes.Split(bytes.TrimSpace(log), []byte("\n"))
	return bytes.Join(lines[max(0, len(lines)-logLinesInError):], []byte("\n"))
}
