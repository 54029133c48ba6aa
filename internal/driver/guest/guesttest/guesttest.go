// Package guesttest stands in for a VM with an SSH server on loopback. Commands really run, as the
// caller, in a temporary home, and find the programs in its directory bin first.
package guesttest

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"multipass-autoscaler/internal/base/config"
)

const hostKeyFile = "/etc/ssh/ssh_host_ed25519_key.pub"

// Guest answers to any VM's name.
type Guest struct {
	t       testing.TB
	home    string
	workers sync.WaitGroup

	mu          sync.Mutex
	hostKey     ssh.Signer
	listener    net.Listener
	connections []net.Conn
	execs       int
	commands    []string
	forwarded   string
	faults      Faults
}

// Faults are ways in which the SSH server can misbehave.
type Faults struct {
	RefuseForwards bool
	// DropAtCommand ends the connection in place of running a command.
	DropAtCommand bool
}

// New returns a guest that runs until the test ends.
func New(t testing.TB) *Guest {
	t.Helper()
	g := &Guest{t: t, home: t.TempDir()}
	g.Stub("sudo", `SUDO_UID=$(id -u) exec "$@"`)
	g.ChangeHostKey()
	g.Move()
	t.Cleanup(func() {
		g.PowerOff()
		g.workers.Wait()
	})
	return g
}

// Exec is the hypervisor's way in, and a guest.Exec.
func (g *Guest) Exec(ctx context.Context, _ config.Host, _ string, argv ...string) (string, error) {
	g.mu.Lock()
	g.execs++
	host, port, _ := net.SplitHostPort(g.listener.Addr().String())
	g.mu.Unlock()
	var args []string
	for _, arg := range argv[1:] {
		args = append(args, strings.ReplaceAll(arg, hostKeyFile, filepath.Base(hostKeyFile)))
	}
	cmd := g.command(ctx, argv[0], args...)
	cmd.Env = append(cmd.Env, "SSH_CONNECTION=127.0.0.1 50000 "+host+" "+port)
	output, err := cmd.Output()
	const spinner = "\x1b[2K\x1b[0A\x1b[0EStarting a  \b/\b-"
	return spinner + string(output), err
}

func (g *Guest) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = g.home, 10*time.Second
	cmd.Env = []string{"HOME=" + g.home, "PATH=" + g.Path("bin") + string(os.PathListSeparator) + os.Getenv("PATH")}
	return cmd
}

// Execs counts the calls of Exec.
func (g *Guest) Execs() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.execs
}

// Commands returns the command lines that have come over SSH.
func (g *Guest) Commands() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.commands)
}

// Forwarded is the address at which the guest listens for a client, or empty.
func (g *Guest) Forwarded() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.forwarded
}

// SetFaults replaces the faults.
func (g *Guest) SetFaults(faults Faults) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.faults = faults
}

// Drop ends every connection. Commands run on.
func (g *Guest) Drop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, conn := range g.connections {
		conn.Close()
	}
	g.connections = nil
}

// PowerOff drops the connections, and takes no more until Move.
func (g *Guest) PowerOff() {
	g.mu.Lock()
	if g.listener != nil {
		g.listener.Close()
	}
	g.mu.Unlock()
	g.Drop()
}

// Move has the guest boot again at another port.
func (g *Guest) Move() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	g.must(err)
	g.PowerOff()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.listener = listener
	g.workers.Go(func() { g.acceptAll(listener) })
}

// ChangeHostKey takes effect at the next connection.
func (g *Guest) ChangeHostKey() {
	_, key, err := ed25519.GenerateKey(nil)
	g.must(err)
	signer, err := ssh.NewSignerFromKey(key)
	g.must(err)
	g.Write(filepath.Base(hostKeyFile), strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))+" root@guest\n")
	g.mu.Lock()
	defer g.mu.Unlock()
	g.hostKey = signer
}

// Stub puts a shell script in the place of a program.
func (g *Guest) Stub(program, body string) {
	g.Write("bin/"+program, "#!/bin/sh\n"+body+"\n")
	g.must(os.Chmod(g.Path("bin/"+program), 0o700))
}

// Path names a file in the home.
func (g *Guest) Path(name string) string { return filepath.Join(g.home, name) }

// Write makes a file in the home.
func (g *Guest) Write(name, content string) {
	g.must(os.MkdirAll(filepath.Dir(g.Path(name)), 0o700))
	g.must(os.WriteFile(g.Path(name), []byte(content), 0o600))
}

// Read returns a file in the home, or nothing if there is none.
func (g *Guest) Read(name string) string {
	content, err := os.ReadFile(g.Path(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		g.t.Error(err)
	}
	return string(content)
}

func (g *Guest) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}
