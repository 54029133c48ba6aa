//go:build e2e

package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/host"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
)

// Host is a rig, and the program built from this checkout.
type Host struct {
	*rig.Rig
	Binary string
	// Client's commands count among the rig's Commands.
	Client *multipass.Client
}

// Main is rig.Main with the program built once.
func Main(run func(*Host) int) {
	if !rig.Inside() {
		if err := downloadReleaseModules(); err != nil {
			fmt.Fprintln(os.Stderr, "downloading the last release's modules:", err)
			os.Exit(1)
		}
	}
	rig.Main(func(r *rig.Rig) int {
		// The rig has a /run of its own, which ends with it.
		binary := filepath.Join("/run/rig/testbed", "multipass-autoscaler")
		if output, err := exec.Command("go", "build", "-o", binary, "multipass-autoscaler/cmd/multipass-autoscaler").CombinedOutput(); err != nil {
			fmt.Fprintf(os.Stderr, "building the program: %v\n%s", err, output)
			return 1
		}
		cfg, err := config.Parse([]byte(r.Settings(rig.Containerd2)), "/")
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		return run(&Host{Rig: r, Binary: binary, Client: host.NewClient(cfg, config.Host{})})
	})
}

// Use gives a top-level test the host, and purges every VM when the test ends.
func (h *Host) Use(t testing.TB) {
	t.Cleanup(func() {
		if err := h.Reset(); err != nil {
			t.Error(err)
		}
	})
}

// NewCLI takes a configuration that ends in Settings.
func (h *Host) NewCLI(t testing.TB, configuration string) *CLI {
	t.Helper()
	return NewCLI(t, h.Binary, configuration)
}

// VMs lists the host's VMs.
func (h *Host) VMs(t testing.TB) map[string]multipass.State {
	t.Helper()
	vms, err := h.Client.List(t.Context())
	must.Succeed(t, err)
	return vms
}

// Multipass runs a command as the user would by hand, and returns its stdout.
func (h *Host) Multipass(t testing.TB, args ...string) string {
	t.Helper()
	stdout, err := Output(exec.CommandContext(t.Context(), rig.Multipass, args...))
	must.Succeed(t, err)
	return stdout
}

// Shell runs a script as root in a guest, behind Multipass's back, and returns its stdout.
func (h *Host) Shell(t testing.TB, vm, script string) string {
	t.Helper()
	stdout, err := h.TryShell(t.Context(), vm, script)
	must.Succeed(t, err)
	return stdout
}

// TryShell is Shell for a script that may fail.
func (h *Host) TryShell(ctx context.Context, vm, script string) (string, error) {
	cmd, err := h.GuestCommand(ctx, vm, "sudo", "bash", "-euo", "pipefail", "-c", script)
	if err != nil {
		return "", err
	}
	return Output(cmd)
}
