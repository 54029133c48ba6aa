package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/golang/glog"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/service/target"
	"multipass-autoscaler/internal/tools/endpoints"
)

type endpointsFlags struct {
	listen, preset, rules string
	resync                time.Duration
	dryRun, once          bool
}

func newEndpointsCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "endpoints",
		Short: "Keep Calico's host endpoints in step with the nodes",
		Example: `  multipass-autoscaler endpoints --kubeconfig admin.conf --dry-run --once
  multipass-autoscaler endpoints --preset lokomotive`,
		Args: namedArgs(),
	}
	var f endpointsFlags
	flags := cmd.Flags()
	flags.StringVar(&g.flags.Kubeconfig, "kubeconfig", "", "`FILE` that names the cluster (default: the config's or the one of up, else the pod's own cluster)")
	flags.StringVar(&f.listen, "listen", "127.0.0.1:0", "`ADDRESS` of /metrics, /healthz and /readyz")
	flags.StringVar(&f.preset, "preset", "", "use the rules of the preset `NAME`: "+config.PresetLokomotive)
	flags.StringVar(&f.rules, "rules", "", "`YAML` in place of the config's endpoints.rules")
	flags.DurationVar(&f.resync, "resync", 0, "time between full listings (default: the config's endpoints.resync)")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the changes and make none; so does DRY_RUN=1")
	flags.BoolVar(&f.once, "once", false, "bring the endpoints up to date, and exit")
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		controller, err := f.controller(cmd, g, *output)
		if err != nil {
			return err
		}
		if f.once {
			return controller.RunOnce(cmd.Context())
		}
		listener, err := net.Listen("tcp", f.listen)
		if err != nil {
			return fmt.Errorf("%w; choose another address with --listen", err)
		}
		glog.Infof("Metrics and health checks are at http://%s", listener.Addr())
		return controller.Serve(cmd.Context(), listener)
	}
	return cmd
}

func (f endpointsFlags) controller(cmd *cobra.Command, g *globals, output outputFormat) (*endpoints.Controller, error) {
	found, err := g.find(cmd, target.Use)
	if err != nil {
		return nil, err
	}
	options, err := f.options(found.Config.Endpoints)
	if err != nil {
		return nil, err
	}
	options.Report = func(change endpoints.Change) {
		if output == outputJSON {
			_ = writeJSON(cmd.OutOrStdout(), change, "") // a full disk must not stop the work
		} else {
			fmt.Fprintln(cmd.OutOrStdout(), change)
		}
	}
	cluster, err := found.Access()
	if own, notInPod := rest.InClusterConfig(); errors.Is(err, target.ErrNoCluster) && !errors.Is(notInPod, rest.ErrNotInCluster) {
		cluster, err = own, notInPod
	}
	if err != nil {
		return nil, err
	}
	glog.Infof("Using the cluster at %s", cluster.Host)
	return endpoints.New(cluster, options)
}

// options lays the flags and the environment over the config.
func (f endpointsFlags) options(settings config.Endpoints) (options endpoints.Options, err error) {
	options = endpoints.Options{Settings: settings, DryRun: f.dryRun}
	if text := os.Getenv("DRY_RUN"); text != "" && !f.dryRun {
		if options.DryRun, err = strconv.ParseBool(text); err != nil {
			return options, fmt.Errorf("DRY_RUN is %q; use 1, true, 0 or false", text)
		}
	}
	if os.Getenv("RESYNC_ITERS") != "" {
		glog.Warning("RESYNC_ITERS has no effect; use --resync with a duration, such as 5m")
	}
	if f.resync != 0 {
		if f.resync < config.MinResync {
			return options, usageErrorf("--resync is %s; use %s or more", f.resync, config.MinResync)
		}
		options.Settings.Resync = f.resync
	}
	if f.preset != "" {
		options.Settings.Preset = f.preset
	}
	if f.rules != "" {
		if options.Settings.Rules, err = config.ParseEndpointRules([]byte(f.rules)); err != nil {
			return options, usageErrorf("--rules: %w", err)
		}
	}
	return options, nil
}
