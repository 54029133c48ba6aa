package guest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/crypto/ssh"

	"multipass-autoscaler/internal/base/retry"
)

// lastWords is how long a script that ran out of time may take to hand over its log.
const lastWords = 7 * time.Second

var errLost = errors.New("the SSH connection was lost")

// Run returns a script's stdout, or a *ScriptError if it ran and failed. It never starts a VM that is stopped.
// The script ends at the context's deadline, but runs on if the context is cancelled or the connection lost.
func (p *Pool) Run(ctx context.Context, vm string, script Script) ([]byte, error) {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.timeouts.Launch)
		defer cancel()
	}
	var output []byte
	err := retry.While(ctx, errLost, p.timeouts.Launch, func(ctx context.Context) (err error) {
		output, err = p.attempt(ctx, vm, script)
		script.AwaitsSSH = true // A guest that has just been there is worth waiting for.
		return retry.HopelessIf(!script.Repeatable, err)
	})
	if err != nil {
		return nil, p.explain(err, vm, script.Name)
	}
	return output, nil
}

func (p *Pool) explain(err error, vm, script string) error {
	if failure, ran := errors.AsType[*ScriptError](err); ran {
		return p.logs.explain(failure, vm, script)
	}
	return fmt.Errorf("%s in %s: %w", script, vm, err)
}

func (p *Pool) attempt(ctx context.Context, vm string, script Script) ([]byte, error) {
	var client *ssh.Client
	err := retry.While(ctx, ErrNoAnswer, p.timeouts.Step(), func(ctx context.Context) (err error) {
		client, err = p.connect(ctx, vm)
		return retry.HopelessIf(!script.AwaitsSSH, err)
	})
	if err != nil {
		return nil, err
	}
	return p.runOn(ctx, client, script)
}

func (p *Pool) runOn(ctx context.Context, client *ssh.Client, script Script) ([]byte, error) {
	main, err := script.main(p.timeouts.Step())
	if err != nil {
		return nil, err
	}
	session, err := client.NewSession()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errLost, err)
	}
	defer session.Close()
	var stdout, stderr bytes.Buffer
	input := io.NewSectionReader(cmp.Or[io.ReaderAt](script.Stdin, &bytes.Reader{}), 0, math.MaxInt64)
	session.Stdin = io.MultiReader(strings.NewReader(main), input)
	session.Stdout, session.Stderr = &stdout, &stderr

	deadline, _ := ctx.Deadline()
	seconds := max(int(time.Until(deadline).Seconds()), 0) + 1
	command := []string{"sudo", "bash", "-c", Source(scripts, "scripts/run.sh"), script.Name, strconv.Itoa(seconds), strconv.Itoa(len(main))}
	if err := session.Start(shellescape.QuoteCommand(command)); err != nil {
		return nil, fmt.Errorf("%w: %w", errLost, err)
	}
	ended := make(chan error, 1)
	go func() { ended <- session.Wait() }()
	select {
	case err = <-ended:
	case <-ctx.Done():
		return nil, interrupted(ctx.Err(), ended, &stderr)
	}
	// An io.EOF is from a script that has succeeded without reading all of its input.
	switch exit, failed := errors.AsType[*ssh.ExitError](err); {
	case failed:
		return nil, &ScriptError{ExitCode: exit.ExitStatus(), log: stderr.String()}
	case err != nil && !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%w: %w", errLost, err)
	}
	return stdout.Bytes(), nil
}

// interrupted adds the log to the error of a script that ran out of time.
func interrupted(cause error, ended <-chan error, log *bytes.Buffer) error {
	if errors.Is(cause, context.Canceled) {
		return cause
	}
	select {
	case <-ended: //nolint:errcheck // The script was ended on purpose, so its own error says nothing.
		return &ScriptError{Cause: cause, log: log.String()}
	case <-time.After(lastWords):
		return &ScriptError{Cause: cause}
	}
}

// Reach returns a guest's address once it takes scripts.
func (p *Pool) Reach(ctx context.Context, vm string) (string, error) {
	_, err := p.Run(ctx, vm, Script{Name: "set-clock", Body: "set_clock", AwaitsSSH: true, Repeatable: true})
	return p.Address(vm), err
}

// ShutDown implements provider.Guests.
func (p *Pool) ShutDown(ctx context.Context, vm string, powerOff bool) error {
	_, err := p.Run(ctx, vm, Script{
		Name: "power-off", Body: Source(scripts, "scripts/power-off.sh"), Env: map[string]string{"FROM_INSIDE": strconv.FormatBool(powerOff)},
		Repeatable: true,
	})
	if errors.Is(err, ErrNotRunning) {
		return nil
	}
	return err
}
