package scenario

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/scenario/report"
)

// RunInSandbox is Run in a new sandbox. With no state directory in its options it makes one, which it keeps only
// for the logs of a failure.
func (s *Scenario) RunInSandbox(ctx context.Context, box sandbox.Options, options Options) (result *report.Result, err error) {
	throwaway := box.StateDir == ""
	if throwaway {
		if box.StateDir, err = sandbox.NewThrowawayDir(); err != nil {
			return nil, err
		}
	}
	// The config's ports may be taken by the provider that it was written for.
	cfg := *box.Config
	cfg.Listen, cfg.Metrics.Listen, box.Config = "127.0.0.1:0", "", &cfg
	box.Speed, box.Deferred, box.Quiet = s.speed, true, true
	if !options.StandIn && !s.onlyFakeNodes() {
		box.Demand = sandbox.Needed
	}
	result, err = s.runInSandbox(ctx, box, options)

	logs := filepath.Join(box.StateDir, statedir.SandboxControlPlane)
	_, absent := os.Stat(logs)
	if options.Artifacts != "" {
		effective, yamlErr := cfg.YAML()
		logs = options.Artifacts
		err = errors.Join(err, yamlErr, copyLogs(box.StateDir, logs), statedir.WriteFile(filepath.Join(logs, "config.txt"), effective))
	}
	failed := err != nil && ctx.Err() == nil && absent == nil
	if failed {
		err = fmt.Errorf("%w\nThe logs of the provider, the autoscaler and the control plane are in %s", err, logs)
	}
	if throwaway && (!failed || options.Artifacts != "") {
		err = errors.Join(err, os.RemoveAll(box.StateDir))
	}
	return result, err
}

func (s *Scenario) runInSandbox(ctx context.Context, box sandbox.Options, options Options) (result *report.Result, err error) {
	running, err := sandbox.Start(ctx, box)
	if err != nil {
		return nil, err
	}
	defer running.Stop()
	alive, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() { end(running.Wait(context.WithoutCancel(ctx))) }()
	access, err := nodes.RESTConfig(running.Kubeconfig, "")
	if err != nil {
		return nil, err
	}
	err = WithCluster(alive, access, box.StateDir, func(t *Target) (err error) {
		t.endsWithRun, t.sandbox = true, running
		result, err = s.Run(alive, t, options)
		return err
	})
	return result, err
}
