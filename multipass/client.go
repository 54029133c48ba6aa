// Package multipass runs the multipass program, here or behind ssh, and is the only code that does.
//
// It keeps to the commands that neither stall the daemon nor reach beyond one named VM. User-data
// travels through stdin, because the snap cannot open most of the host's paths.
package multipass

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/golang/glog"

	"multipass-autoscaler/internal/base/secret"
)

// Options says how the program is run.
type Options struct {
	// Command is the program's name or path.
	Command string
	// SSH is where the user's ssh finds the host, and empty for this one.
	SSH string
	// Timeout bounds a command that only needs an answer from the daemon.
	Timeout time.Duration
	// BootTimeout bounds a command that boots a VM or copies a disk.
	BootTimeout time.Duration
	// Secrets are kept out of the log and of errors.
	Secrets secret.Set
}

// Client runs Multipass commands, any number at once. A command that times out, or whose context
// ends, is not undone: the daemon may still carry it out.
type Client struct {
	options Options
}

// New returns a Client. It does not look for the program yet.
func New(options Options) *Client {
	return &Client{options: options}
}

// call is one run of the program.
type call struct {
	// program and verb are empty for multipass and its first argument.
	program, verb string
	// vms holds the names that appear in args.
	vms    []string
	args   []string
	stdin  io.Reader
	stdout io.Writer
	// warnings, if set, gets the stderr of a command that succeeds.
	warnings *string
	timeout  time.Duration
}

// vmName leaves out the empty name, which stands for the user's primary VM, and "a.b", which
// stands for a snapshot of a.
var vmName = regexp.MustCompile(`^[A-Za-z]([A-Za-z0-9-]*[A-Za-z0-9])?$`)

func (c *Client) run(ctx context.Context, call call) error {
	for _, vm := range call.vms {
		if !vmName.MatchString(vm) || vm == "primary" {
			return &Error{Verb: call.args[0], Kind: ErrRefused, Detail: fmt.Sprintf("%q cannot name a VM", vm)}
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, call.timeout, ErrTimeout)
	defer cancel()

	var stderr boundedBuffer
	cmd := c.command(ctx, cmp.Or(call.program, c.options.Command), call.args, call.stdin != nil)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = call.stdin, call.stdout, &stderr
	cmd.SysProcAttr = ownProcessGroup()
	cmd.WaitDelay = 2 * time.Second // for children that keep the pipes open

	started := time.Now()
	err := cmd.Run()
	if glog.V(2) {
		line := c.options.Secrets.Hide(strings.Join(call.args, " "))
		glog.Infof("ran multipass %s in %v: %v", line, time.Since(started).Round(time.Millisecond), cmd.ProcessState)
	}

	var exit *exec.ExitError
	switch verb := cmp.Or(call.verb, call.args[0]); {
	case err == nil:
		if call.warnings != nil {
			*call.warnings = stderr.String()
		}
		return nil
	case errors.Is(context.Cause(ctx), context.DeadlineExceeded): // The caller's deadline calls for the same advice as ours.
		return &Error{Verb: verb, Kind: errors.Join(ErrTimeout, context.Cause(ctx)), Detail: ErrTimeout.Error()}
	case ctx.Err() != nil:
		return &Error{Verb: verb, Kind: context.Cause(ctx)}
	case c.sshFailure(verb, cmd, err, stderr.String()) != nil:
		return c.sshFailure(verb, cmd, err, stderr.String())
	case cmd.Process == nil:
		return &Error{Verb: verb, Kind: ErrNotInstalled, Detail: err.Error()}
	case errors.As(err, &exit):
		return failure(verb, exit.ExitCode(), stderr.String(), c.options.Secrets)
	default:
		return &Error{Verb: verb, Detail: err.Error()}
	}
}

// query returns the output of a command that changes nothing.
func (c *Client) query(ctx context.Context, args ...string) (string, error) {
	var stdout boundedBuffer
	err := c.run(ctx, call{args: args, stdout: &stdout, timeout: c.options.Timeout})
	return stdout.String(), err
}

// boundedBuffer drops what a program writes past the size of any sane answer.
type boundedBuffer struct {
	kept bytes.Buffer
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	const limit = 8 << 20
	b.kept.Write(p[:min(len(p), limit-b.kept.Len())])
	return len(p), nil
}

func (b *boundedBuffer) String() string { return b.kept.String() }
