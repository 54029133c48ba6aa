package scenario

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/golang/glog"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox"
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

// Connect uses the provider of a state directory, if that is given and one runs there.
func Connect(ctx context.Context, access *rest.Config, stateDir string) (*Target, error) {
	t := &Target{Access: access}
	if stateDir == "" {
		return t, nil
	}
	if err := t.dialProvider(ctx, stateDir); !errors.Is(err, server.ErrNotRunning) {
		return t, err
	}
	return t, nil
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
