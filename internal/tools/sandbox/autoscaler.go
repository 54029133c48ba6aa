package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox/controlplane"
	"multipass-autoscaler/internal/tools/sandbox/programs"
)

// AutoscalerVariable is the environment variable that names a cluster-autoscaler program, or NoAutoscaler.
const (
	AutoscalerVariable = programs.AutoscalerVariable
	NoAutoscaler       = "none"
)

// Demand says what to do if no autoscaler is named.
type Demand int

const (
	// Unwanted goes without one.
	Unwanted Demand = iota
	// Wanted gets the official one, and warns if it cannot.
	Wanted
	// Needed fails if it cannot, unless there is none for this system.
	Needed
)

const (
	autoscalerName      = "cluster-autoscaler"
	firstRefreshTimeout = 5 * time.Minute
)

// findAutoscaler returns an absolute path, or "" to go without.
func findAutoscaler(ctx context.Context, options Options, finder programs.Finder) (string, error) {
	switch cfg := options.Config; {
	case options.Autoscaler == NoAutoscaler:
		return "", nil
	case options.Autoscaler != "":
		path, err := exec.LookPath(options.Autoscaler)
		if err != nil {
			return "", fmt.Errorf("$%s names no program (%w): correct it, or unset it", AutoscalerVariable, err)
		}
		return filepath.Abs(path)
	case options.Demand == Unwanted || !cfg.Autoscaler.Deploy:
		return "", nil
	}
	if err := options.Config.Verify(checkRelease); err != nil {
		return "", err
	}
	path, err := fetchAutoscaler(ctx, options.Config, finder)
	switch {
	case err == nil || ctx.Err() != nil:
		return path, err
	case options.Demand == Needed && !errors.Is(err, programs.ErrLinuxOnly):
		return "", fmt.Errorf("%w\nTo run without an autoscaler, set %s=%s", err, AutoscalerVariable, NoAutoscaler)
	}
	fmt.Fprintln(options.Progress, "Warning: the sandbox runs no autoscaler:", err)
	return "", nil
}

// RequireAutoscaler returns the program that a sandbox would run, and fails if that is none.
func RequireAutoscaler(ctx context.Context, options Options) (string, error) {
	options.Demand = Needed
	program, err := findAutoscaler(ctx, options, programs.Finder{Config: options.Config, Progress: options.Progress})
	if program == "" && err == nil {
		err = fmt.Errorf("no autoscaler would run, so nothing would differ; check $%s and autoscaler.deploy", AutoscalerVariable)
	}
	return program, err
}

func fetchAutoscaler(ctx context.Context, cfg *config.Config, finder programs.Finder) (string, error) {
	image, err := autoscaler.Image(cfg.Autoscaler, KubernetesVersion)
	if err != nil {
		return "", err
	}
	return finder.Autoscaler(ctx, image)
}

// autoscalerRun is an autoscaler that is ready to start.
type autoscalerRun struct {
	program string
	config  *config.Config
	// args are what it gets, and shown the flags that those stand for in simulated time.
	args, shown []string
	release     atomic.Value
}

func prepareAutoscaler(ctx context.Context, program string, options Options, plane *controlplane.ControlPlane) (*autoscalerRun, error) {
	metrics, err := controlplane.FreeAddress()
	if err != nil {
		return nil, err
	}
	// From level 1 its log has its release and its decisions.
	args := autoscaler.Args(options.Config, server.CloudConfigPath(options.StateDir), config.Flags{"leader-elect": {"false"}, "v": {"1"}})
	a := &autoscalerRun{program: program, config: options.Config, shown: autoscaler.Shown(options.Config, args)}
	if options.Speed.Hurried() {
		help, _ := exec.CommandContext(ctx, program, "--help").CombinedOutput() // Some releases end that with a failure.
		if args, err = options.Speed.Autoscaler(args, string(help)); err != nil {
			return nil, fmt.Errorf("%s: %w", program, err)
		}
	}
	// These come last, so that a config written for a real cluster cannot lead it out of the sandbox.
	a.args = slices.Concat(args, []string{"--kubeconfig=" + plane.Kubeconfig, "--address=" + metrics.String()})
	return a, nil
}

func (a *autoscalerRun) describe() (release string, flags []string) {
	release, _ = a.release.Load().(string)
	return release, a.shown
}

func dialLoopback(ctx context.Context, port string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort("127.0.0.1", port))
}

func (a *autoscalerRun) start(ctx context.Context, plane *controlplane.ControlPlane, provider *server.Server, logs string) error {
	if err := plane.Start(autoscalerName, a.program, a.args...); err != nil {
		return err
	}
	// One that has been told to wait for a first node says so, and does not call.
	isUp := func(context.Context) (bool, error) {
		halt, _ := provider.AutoscalerStatus().Halt()
		return provider.AutoscalerRuns() || halt != "", nil
	}
	if err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, firstRefreshTimeout, true, isUp); err != nil {
		return fmt.Errorf("%s did not call the provider (its log is in %s): %w", a.program, logs, cmp.Or(context.Cause(ctx), err))
	}
	return a.learnRelease(filepath.Join(logs, autoscalerName+".log"))
}

var releaseInLog = regexp.MustCompile(`Cluster Autoscaler v?(1\.(\d+)\.[\w.+-]+)`)

// learnRelease reads the log, as no flag prints the release.
func (a *autoscalerRun) learnRelease(path string) error {
	log, err := os.ReadFile(path)
	match := releaseInLog.FindSubmatch(log)
	if match == nil {
		return err
	}
	a.release.Store(string(match[1]))
	minor, _ := strconv.ParseUint(string(match[2]), 10, 16) // Too long a number is a late release.
	return a.config.Verify(func(cfg *config.Config, report config.Report) { autoscaler.CheckOptions(cfg, uint(minor), report) })
}
