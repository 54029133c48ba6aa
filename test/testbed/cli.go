package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/test/must"
)

// CLI is the program as one user has it, with a home, a config file and a state directory.
type CLI struct {
	// Dir is the working directory and the home.
	Dir      string
	StateDir string
	// Env may be added to.
	Env []string

	binary string
}

// NewCLI writes the config file.
func NewCLI(t testing.TB, binary, configuration string) *CLI {
	t.Helper()
	dir := t.TempDir()
	c := &CLI{
		Dir: dir, StateDir: filepath.Join(dir, "state"), binary: binary,
		Env: append(os.Environ(), "HOME="+dir, "KUBECONFIG=", "XDG_STATE_HOME=", "XDG_CACHE_HOME=", "CLUSTER_AUTOSCALER=none"),
	}
	c.Configure(t, configuration)
	return c
}

// WithProgram is the same user with another build of the program.
func (c *CLI) WithProgram(binary string) *CLI {
	other := *c
	other.binary = binary
	return &other
}

// Configure replaces the config file.
func (c *CLI) Configure(t testing.TB, configuration string) {
	t.Helper()
	must.Succeed(t, os.WriteFile(filepath.Join(c.Dir, config.DefaultFile), []byte(configuration), 0o600))
}

// Command prepares a run of the program.
func (c *CLI) Command(ctx context.Context, args ...string) *exec.Cmd {
	return c.BareCommand(ctx, append([]string{"--state-dir", c.StateDir}, args...)...)
}

// BareCommand is Command without --state-dir.
func (c *CLI) BareCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.binary, args...)
	cmd.Dir, cmd.Env = c.Dir, c.Env
	return cmd
}

// Run returns the stdout of a command that must succeed.
func (c *CLI) Run(t testing.TB, args ...string) string {
	t.Helper()
	stdout, err := c.Try(t, args...)
	must.Succeed(t, err)
	return stdout
}

// Try returns the stdout of a command, and its stderr in the error if it fails.
func (c *CLI) Try(t testing.TB, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
	defer cancel()
	return Output(c.Command(ctx, args...))
}

// Start runs a command in the background, at most until the test ends.
func (c *CLI) Start(t testing.TB, args ...string) *Process {
	t.Helper()
	return Start(t, c.Command(context.Background(), args...))
}

// Serve starts the serve command, and returns once it answers.
func (c *CLI) Serve(t testing.TB, args ...string) *Process {
	t.Helper()
	process := c.Start(t, append([]string{"serve"}, args...)...)
	sandboxtest.Eventually(t, func() error {
		if process.Exited() {
			t.Fatal("serve has exited")
		}
		_, err := c.status(t.Context())
		return err
	})
	return process
}

// Status asks the running provider.
func (c *CLI) Status(t testing.TB) *adminpb.StatusResponse {
	t.Helper()
	status, err := c.status(t.Context())
	must.Succeed(t, err)
	return status
}

func (c *CLI) status(ctx context.Context) (*adminpb.StatusResponse, error) {
	client, err := server.Dial(ctx, c.StateDir)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return client.Status(ctx, &adminpb.StatusRequest{})
}

// Settle waits until every group has its nodes and its standby VMs, and no step is under way.
func (c *CLI) Settle(t testing.TB) (status *adminpb.StatusResponse) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		status = c.Status(t)
		if !Settled(status) {
			return fmt.Errorf("the provider is at work:\n%s", admin.Report(status, time.Now()))
		}
		return nil
	})
	return status
}

// Settled is the condition that Settle waits for.
func Settled(status *adminpb.StatusResponse) bool {
	wanted := 0
	for _, group := range status.GetGroups() {
		if group.GetReady() != group.GetTarget() || !proto.Equal(group.GetStandbyReady(), group.GetStandbyWanted()) {
			return false
		}
		standby := group.GetStandbyWanted()
		wanted += int(group.GetTarget() + standby.GetRunning() + standby.GetSuspended() + standby.GetStopped())
	}
	if slices.ContainsFunc(status.GetInstances(), func(instance *adminpb.Instance) bool { return instance.GetPhase() == "draining" }) {
		return false
	}
	for _, machine := range status.GetMachines() {
		if machine.GetActivity() != "" || machine.GetRole() == "template" && machine.GetPower() != "stopped" {
			return false
		}
		if machine.GetRole() == "node" || machine.GetRole() == "standby" {
			wanted--
		}
	}
	return wanted == 0
}
