package masterkube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"multipass-autoscaler/masterkube/progress"
)

// The provider always runs in a child of the command, whose stderr is the log. Its stdout carries
// messages until the cluster is up. It ends when its stdin does, unless it was detached first, so
// no pid is ever kept and no signal sent.

const (
	detachLine = "detach\n"
	// exitGrace is how long a child may take to end by itself.
	exitGrace = 30 * time.Second
)

// message is a line of the child's stdout. The last one has a Summary, an Error or both.
type message struct {
	Event   *progress.Event `json:"event,omitempty"`
	Summary *Summary        `json:"summary,omitempty"`
	Error   string          `json:"error,omitempty"`
}

// Process is a provider that serves a cluster which is up.
type Process struct {
	Summary Summary
	// Unapplied is why a part of the config is not in effect, if the provider goes on without it.
	Unapplied error

	log      string
	lifeline io.WriteCloser
	// exited is closed once exitErr is set.
	exited  chan struct{}
	exitErr error
}

// spawn starts a program that calls Serve, and reports its progress until the cluster is up.
func (c Cluster) spawn(ctx context.Context, program string, args []string) (*Process, error) {
	log, err := openLog(c.path(logFile))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	messages, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer messages.Close()

	p := &Process{log: log.Name(), exited: make(chan struct{})}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = childEnd, log, ownSession()
	cmd.Cancel, cmd.WaitDelay = func() error { return p.lifeline.Close() }, exitGrace
	if p.lifeline, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	childEnd.Close()
	if err != nil {
		return nil, fmt.Errorf("starting the provider: %w", err)
	}
	go func() {
		p.exitErr = cmd.Wait()
		close(p.exited)
	}()

	if err := p.awaitSummary(messages, c.Report); err != nil {
		p.lifeline.Close()
		<-p.exited
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, err
	}
	return p, nil
}

func (p *Process) awaitSummary(messages io.Reader, report progress.Reporter) error {
	for decoder := json.NewDecoder(messages); ; {
		var m message
		switch err := decoder.Decode(&m); {
		case err != nil:
			report(progress.Event{Kind: progress.Failed})
			return fmt.Errorf("the provider ended before the cluster was up; see %s", p.log)
		case m.Event != nil:
			report(*m.Event)
		case m.Summary != nil:
			p.Summary = *m.Summary
			if m.Error != "" {
				p.Unapplied = errors.New(m.Error)
			}
			return nil
		default:
			return errors.New(m.Error)
		}
	}
}

// Detach lets the provider outlive this program.
func (p *Process) Detach() error {
	_, err := io.WriteString(p.lifeline, detachLine)
	return err
}

// Wait copies what the provider logs from now on, until it ends. It does when the context of Up does.
func (p *Process) Wait(out io.Writer) error {
	err := followLog(p.log, io.SeekEnd, out, p.exited)
	<-p.exited
	if errors.As(p.exitErr, new(*exec.ExitError)) {
		return fmt.Errorf("the provider failed: %w; see %s", p.exitErr, p.log)
	}
	return err
}
