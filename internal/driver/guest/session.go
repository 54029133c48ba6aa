package guest

import (
	"context"
	"errors"
	"fmt"
	"io"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/crypto/ssh"
)

// Session is a program that a person runs in a guest, as its default user. Unlike a Script, it ends with its connection.
type Session struct {
	// Argv is empty for a login shell.
	Argv           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal is nil if the program is to have none.
	Terminal *Terminal
}

// Terminal describes the one that a person sits at.
type Terminal struct {
	Type string
	Size
	Resized <-chan Size
}

// Size is that of a terminal, in characters.
type Size struct{ Columns, Rows int }

// Connect is for a caller that wants to be connected before it takes over a terminal.
func (p *Pool) Connect(ctx context.Context, vm string) error {
	if _, err := p.connect(ctx, vm); err != nil {
		return fmt.Errorf("%s: %w", vm, err)
	}
	return nil
}

// Attend returns the program's exit code once it has ended.
func (p *Pool) Attend(ctx context.Context, vm string, s Session) (exitCode int, err error) {
	client, err := p.connect(ctx, vm)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", vm, err)
	}
	session, err := s.start(client)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", vm, err)
	}
	defer session.Close()
	ended := make(chan error, 1)
	go func() { ended <- session.Wait() }()
	var resized <-chan Size
	if s.Terminal != nil {
		resized = s.Terminal.Resized
	}
	for {
		select {
		case size := <-resized:
			_ = session.WindowChange(size.Rows, size.Columns) // Wait tells of a lost connection.
		case <-ctx.Done():
			_ = session.Signal(ssh.SIGTERM) // Without a terminal, a closed session sends the program no signal.
			return 0, ctx.Err()
		case err := <-ended:
			if exit, failed := errors.AsType[*ssh.ExitError](err); failed {
				return exit.ExitStatus(), nil
			} else if err != nil && !errors.Is(err, io.EOF) {
				return 0, fmt.Errorf("%s: %w: %w", vm, errLost, err)
			}
			return 0, nil
		}
	}
}

func (s Session) start(client *ssh.Client) (*ssh.Session, error) {
	session, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	session.Stdin, session.Stdout, session.Stderr = s.Stdin, s.Stdout, s.Stderr
	if t := s.Terminal; t != nil {
		err = session.RequestPty(t.Type, t.Rows, t.Columns, nil)
	}
	if err == nil && len(s.Argv) == 0 {
		err = session.Shell()
	} else if err == nil {
		err = session.Start(shellescape.QuoteCommand(s.Argv))
	}
	if err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}
