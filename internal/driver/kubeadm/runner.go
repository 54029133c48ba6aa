package kubeadm

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/secret"
	"multipass-autoscaler/multipass"
)

// guestDir is where scripts/run.sh leaves logs and long output, in the default user's home.
const guestDir = ".multipass-autoscaler/"

const repeatInterval = 500 * time.Millisecond

// NewClient returns the Multipass client that the config describes.
func NewClient(cfg *config.Config) *multipass.Client {
	return multipass.New(multipass.Options{
		Command:     cfg.Multipass.Command,
		Timeout:     cfg.Multipass.Timeouts.Command,
		BootTimeout: cfg.Multipass.Timeouts.Launch,
		Secrets:     cfg.Source.Secrets,
	})
}

// Runner runs scripts in guests.
type Runner struct {
	client   *multipass.Client
	timeouts config.Timeouts
	secrets  secret.Set
	logDir   string
}

// NewRunner returns a Runner that keeps the logs of failed scripts in a state directory.
func NewRunner(cfg *config.Config, stateDir string) *Runner {
	return &Runner{client: NewClient(cfg), timeouts: cfg.Multipass.Timeouts, secrets: cfg.Source.Secrets, logDir: filepath.Join(stateDir, logDir)}
}

// result is the line with which scripts/run.sh ends. Multipass can put a spinner before it.
var result = regexp.MustCompile(`result (inline|file|failed) ?(\S*)\r?\n$`)

// Run returns a script's stdout, or a *ScriptError if it ran and failed. It takes two Multipass
// commands when the output is short, and never starts a VM that is stopped.
func (r *Runner) Run(ctx context.Context, vm string, script Script) (output []byte, err error) {
	if err := script.check(); err != nil {
		return nil, err
	}
	if !script.AwaitsSSH {
		return r.runOnce(ctx, vm, script)
	}
	err = repeatOn(ctx, multipass.ErrNoSSH, r.timeouts.Step(), func() (err error) {
		output, err = r.runOnce(ctx, vm, script)
		return err
	})
	return output, err
}

// repeatOn tries again, for a while, after an error which proves that nothing has happened.
func repeatOn(ctx context.Context, passing error, limit time.Duration, try func() error) error {
	for deadline := time.Now().Add(limit); ; {
		err := try()
		if !errors.Is(err, passing) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-time.After(repeatInterval):
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		}
	}
}

func (r *Runner) runOnce(ctx context.Context, vm string, script Script) ([]byte, error) {
	input, argv, err := r.stage(ctx, vm, script)
	if err != nil {
		return nil, err
	}
	stdout, err := r.client.Exec(ctx, vm, input, argv...)
	if err != nil {
		return nil, r.interrupted(ctx, vm, script.Name, err)
	}

	match := result.FindStringSubmatch(stdout)
	switch {
	case match == nil:
		return nil, fmt.Errorf("%s in %s ended without a result", script.Name, vm)
	case match[1] == "inline":
		return base64.StdEncoding.DecodeString(match[2])
	case match[1] == "file":
		return r.collect(ctx, vm, guestDir+script.Name+".out")
	default:
		status, _ := strconv.Atoi(match[2])
		return nil, r.explain(ctx, &ScriptError{VM: vm, Script: script.Name, ExitCode: status})
	}
}

// stage returns the input and the command that run a script. Unless that input carries the script,
// it is uploaded first, which unlike exec fails for a stopped VM.
func (r *Runner) stage(ctx context.Context, vm string, script Script) ([]byte, []string, error) {
	// Uploads are world-readable, and .ssh is the one private directory that every guest has.
	path := ".ssh/multipass-autoscaler." + script.Name + "." + rand.Text()
	if script.mayStartVM {
		var text bytes.Buffer
		if err := script.writeTo(&text, r.client.ExecTimeout(ctx), r.timeouts.Step()); err != nil {
			return nil, nil, err
		}
		if r.client.InputFits(text.Len()) {
			receive := fmt.Sprintf(`head -c %d >"$0" && source "$0"`, text.Len())
			return text.Bytes(), []string{"sudo", "bash", "-c", receive, path}, nil
		}
	}
	return nil, []string{"sudo", "bash", path}, r.upload(ctx, vm, path, script)
}

func (r *Runner) upload(ctx context.Context, vm, path string, script Script) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		buffered := bufio.NewWriterSize(writer, 64<<10)
		err := script.writeTo(buffered, r.client.ExecTimeout(ctx), r.timeouts.Step())
		writer.CloseWithError(errors.Join(err, buffered.Flush()))
	}()
	return r.client.Upload(ctx, vm, path, reader)
}

// collect fetches long output, and empties its file with a command that cannot start the VM.
func (r *Runner) collect(ctx context.Context, vm, path string) ([]byte, error) {
	var encoded strings.Builder
	if err := r.client.Download(ctx, vm, path, &encoded); err != nil {
		return nil, err
	}
	if err := r.client.Upload(ctx, vm, path, strings.NewReader("")); err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(encoded.String())
}
