package multipass

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// The exit statuses of ssh itself, and of a shell that finds no program.
const (
	sshFailed    = 255
	shellLacksIt = 127
)

// sshOptions leave host keys, identities and routes to the user's config. They rule out a question, which nobody
// would see, and a long wait for a host that has gone to sleep.
var sshOptions = []string{
	"-T", "-o", "BatchMode=yes", "-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none",
	"-o", "ConnectTimeout=10", "-o", "ServerAliveInterval=5", "-o", "ServerAliveCountMax=2",
}

// forAnyShell takes out of single quotes what a login shell such as fish or csh would read even there.
var forAnyShell = strings.NewReplacer(`\`, `'\\'`, `!`, `'\!'`)

// command returns the process that runs a program on the client's host.
func (c *Client) command(ctx context.Context, program string, args []string, readsInput bool) *exec.Cmd {
	if c.options.SSH == "" {
		return exec.CommandContext(ctx, program, args...)
	}
	// A shell that sshd starts can lack the directories of the snap and of the macOS package.
	script := `PATH=$PATH:/snap/bin:/usr/local/bin exec "$0" "$@"`
	if !readsInput {
		script += " </dev/null" // The client of exec spins on a closed pipe.
	}
	line := forAnyShell.Replace(shellescape.QuoteCommand(slices.Concat([]string{"sh", "-c", script, program}, args)))
	return exec.CommandContext(ctx, "ssh", slices.Concat(sshOptions, []string{"--", c.options.SSH, line})...)
}

// sshFailure returns nil if the program itself has failed.
func (c *Client) sshFailure(verb string, cmd *exec.Cmd, err error, stderr string) error {
	switch {
	case c.options.SSH == "":
		return nil
	case cmd.Process == nil:
		return &Error{Verb: verb, Kind: ErrUnreachable, Detail: err.Error()}
	case cmd.ProcessState.ExitCode() == sshFailed:
		return &Error{Verb: verb, Kind: ErrUnreachable, Detail: cmp.Or(summary(verb, stderr), "ssh has lost its connection")}
	case cmd.ProcessState.ExitCode() == shellLacksIt && verb != "exec":
		return &Error{Verb: verb, Kind: errNotInstalledThere, Detail: summary(verb, stderr)}
	}
	return nil
}

// Machine describes a host behind ssh. Sizes are in bytes.
type Machine struct {
	// Arch is in Go's words.
	Arch             string
	Memory, FreeDisk int64
}

const describeScript = `echo machine "$(uname -m)" "$(sysctl -n hw.memsize 2>/dev/null || echo $(($(getconf _PHYS_PAGES) * $(getconf PAGE_SIZE))))" ` +
	`"$({ df -Pk /var/snap/multipass || df -Pk /var; } 2>/dev/null | awk 'END { print $4 }')"`

// Machine asks a host behind ssh, which must run Linux or macOS.
func (c *Client) Machine(ctx context.Context) (Machine, error) {
	var stdout boundedBuffer
	err := c.run(ctx, call{program: "sh", verb: "version", args: []string{"-c", describeScript}, stdout: &stdout, timeout: c.options.Timeout})
	if errors.Is(err, ErrUnreachable) || errors.Is(err, ErrTimeout) {
		return Machine{}, err
	}
	var found Machine
	if _, odd := fmt.Sscanf(stdout.String(), "machine %s %d %d", &found.Arch, &found.Memory, &found.FreeDisk); odd != nil || err != nil {
		return Machine{}, &Error{Verb: "version", Kind: errNoShell, Detail: fmt.Sprintf("the host describes itself as %.100q", stdout.String())}
	}
	found.Arch = strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(found.Arch)
	found.FreeDisk <<= 10
	return found, nil
}
