package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/golang/glog"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/admin"
	"multipass-autoscaler/internal/config"
	"multipass-autoscaler/internal/nodes"
	"multipass-autoscaler/internal/sandbox"
	"multipass-autoscaler/internal/server"
	"multipass-autoscaler/internal/statedir"
	"multipass-autoscaler/proto/externalgrpc"
)

// Target is the cluster that a scenario runs against.
type Target struct {
	Access *rest.Config
	// Admin and CloudProvider are nil unless a provider runs for this cluster.
	Admin         *admin.Client
	CloudProvider externalgrpc.CloudProviderClient

	isSandbox bool
	closers   []func() error
}

// Close hangs up, and ends a throwaway sandbox.
func (t *Target) Close() {
	for _, end := range slices.Backward(t.closers) {
		_ = end()
	}
}

// Throwaway starts a sandbox that only this target uses, with the autoscaler program if one is named.
func Throwaway(ctx context.Context, cfg config.Config, autoscaler string) (*Target, error) {
	dir, err := os.MkdirTemp("", "scenario-")
	if err != nil {
		return nil, err
	}
	// The config's ports may be taken by the provider that it was written for.
	cfg.Listen, cfg.Metrics.Listen = "127.0.0.1:0", ""
	box, err := sandbox.Start(ctx, sandbox.Options{Config: &cfg, StateDir: dir, Autoscaler: autoscaler})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	t := &Target{closers: []func() error{func() error {
		box.Stop()
		return os.RemoveAll(dir)
	}}}
	go func() {
		// A step would otherwise fail with no more than a refused connection.
		if err := box.Wait(context.WithoutCancel(ctx)); err != nil {
			glog.Errorf("The sandbox has failed: %v", err)
		}
	}()
	if t.Access, err = nodes.RESTConfig(box.Kubeconfig, ""); err == nil {
		err = t.dialProvider(ctx, dir)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Connect finds the config's cluster, by the first of the state directories in which a provider
// runs. A kubeconfig overrides that, and the provider is then used only if it serves that cluster.
func Connect(ctx context.Context, cfg *config.Config, stateDirs []string, kubeconfig string) (*Target, error) {
	var chosen *rest.Config
	if kubeconfig != "" {
		var err error
		if chosen, err = nodes.RESTConfig(kubeconfig, ""); err != nil {
			return nil, err
		}
	}
	for _, dir := range stateDirs {
		own, err := clusterOf(cfg, dir)
		if err != nil || chosen != nil && chosen.Host != own.Host {
			continue
		}
		t := &Target{Access: cmp.Or(chosen, own)}
		if err := t.dialProvider(ctx, dir); !errors.Is(err, server.ErrNotRunning) {
			return t, err
		}
	}
	if chosen != nil {
		return &Target{Access: chosen}, nil
	}
	own, err := clusterOf(cfg, stateDirs[0])
	return &Target{Access: own}, err
}

func clusterOf(cfg *config.Config, stateDir string) (*rest.Config, error) {
	if _, err := os.Stat(statedir.Kubeconfig(stateDir)); err == nil {
		return nodes.RESTConfig(statedir.Kubeconfig(stateDir), "")
	}
	if cfg.Kubeconfig == "" {
		return nil, fmt.Errorf("there is no cluster %s, and your current context is never used: run `up` or `sandbox` first, or pass --kubeconfig or --sandbox", cfg.Cluster)
	}
	return nodes.RESTConfig(cfg.Kubeconfig, cfg.Context)
}

func (t *Target) dialProvider(ctx context.Context, stateDir string) (err error) {
	if t.Admin, err = server.Dial(ctx, stateDir); err != nil {
		return err
	}
	t.closers = append(t.closers, t.Admin.Close)
	connection, err := server.DialAutoscaler(stateDir)
	if err != nil {
		return err
	}
	t.closers = append(t.closers, connection.Close)
	t.CloudProvider, t.isSandbox = externalgrpc.NewCloudProviderClient(connection), sandbox.Has(stateDir)
	return nil
}
