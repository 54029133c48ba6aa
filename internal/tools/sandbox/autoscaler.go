package sandbox

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox/controlplane"
)

// AutoscalerVariable is the environment variable that names a cluster-autoscaler program.
const AutoscalerVariable = "CLUSTER_AUTOSCALER"

const firstRefreshTimeout = 5 * time.Minute

// findAutoscaler returns an absolute path, or "" for "".
func findAutoscaler(program string) (string, error) {
	if program == "" {
		return "", nil
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("$%s names no program (%w): correct it, or unset it to go without an autoscaler", AutoscalerVariable, err)
	}
	return filepath.Abs(path)
}

func autoscalerArgs(options Options, plane *controlplane.ControlPlane) ([]string, error) {
	metrics, err := controlplane.FreeAddress()
	args := autoscaler.Args(options.Config, server.CloudConfigPath(options.StateDir), config.Flags{"leader-elect": {"false"}})
	// These come last, so that a config written for a real cluster cannot lead it out of the sandbox.
	return append(args, "--kubeconfig="+plane.Kubeconfig, "--address="+metrics.String()), err
}

func dialLoopback(ctx context.Context, port string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort("127.0.0.1", port))
}

func (s *Sandbox) runAutoscaler(program string, args []string, plane *controlplane.ControlPlane, provider *server.Server) error {
	if err := plane.Start("cluster-autoscaler", program, args...); err != nil {
		return err
	}
	// One that has been told to wait for a first node says so, and does not call.
	isUp := func(context.Context) (bool, error) {
		halt, _ := provider.AutoscalerStatus().Halt()
		return provider.AutoscalerRuns() || halt != "", nil
	}
	if err := wait.PollUntilContextTimeout(s.ctx, 20*time.Millisecond, firstRefreshTimeout, true, isUp); err != nil {
		return fmt.Errorf("%s did not call the provider (its log is in %s): %w", program, s.Logs, err)
	}
	return nil
}
