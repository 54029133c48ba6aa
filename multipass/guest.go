package multipass

import (
	"context"
	"io"
	"os"
	"runtime"
	"strings"
	"time"
)

// Exec runs a program as the guest's default user, in that user's home, and returns its stdout.
//
// It starts a VM that is stopped; to avoid that, call it straight after an Upload, which refuses one.
// The program must print under 4096 bytes, or the Windows client hangs. It runs on if the context
// ends. A deadline on the context replaces the client's own.
//
// input is empty, or such that InputFits. No end of file follows it, so the program must know its length.
func (c *Client) Exec(ctx context.Context, vm string, input []byte, argv ...string) (string, error) {
	var stdout boundedBuffer
	// With a mapped directory, a root shell would split and expand the arguments of sudo again.
	args := append([]string{"exec", "--no-map-working-directory", vm, "--"}, argv...)
	exec := call{vms: []string{vm}, args: args, stdout: &stdout, timeout: c.ExecTimeout(ctx)}
	if len(input) > 0 {
		// The pipe stays open, because on a closed one the client keeps a core busy.
		reader, writer, err := os.Pipe()
		if err != nil {
			return "", err
		}
		defer reader.Close()
		defer writer.Close()
		go func() { _, _ = writer.Write(input) }() // It fails only if the client has ended, which run reports.
		exec.stdin = reader
	}
	err := c.run(ctx, exec)
	return stdout.String(), err
}

// InputFits reports whether Exec can carry so many bytes. The Windows client, which WSL can
// run too, passes on none, and the others have crashed on longer input or cut it short.
func (c *Client) InputFits(size int) bool {
	return runtime.GOOS != "windows" && !strings.HasSuffix(c.options.Command, ".exe") && size <= 32_000
}

// ExecTimeout is how long Exec would wait from now.
func (c *Client) ExecTimeout(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline) + time.Second // the context ends first, and gives its own cause
	}
	return c.options.BootTimeout
}

// Upload writes a file in a running VM, as its default user and with mode 644. A relative path
// starts in that user's home. Windows alters anything but plain text.
func (c *Client) Upload(ctx context.Context, vm, path string, text io.Reader) error {
	return c.run(ctx, call{vms: []string{vm}, args: []string{"transfer", "-", vm + ":" + path}, stdin: text, timeout: c.options.BootTimeout})
}

// Download reads a file in a running VM, as its default user. Windows alters line endings.
func (c *Client) Download(ctx context.Context, vm, path string, text io.Writer) error {
	return c.run(ctx, call{vms: []string{vm}, args: []string{"transfer", vm + ":" + path, "-"}, stdout: text, timeout: c.options.BootTimeout})
}
