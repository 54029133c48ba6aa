package scenario

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/golang/glog"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/proto/externalgrpc"
)

// Target is the cluster that a scenario runs against.
type Target struct {
	host      string
	isSandbox bool
	client    kubernetes.Interface
	metadata  metadata.Interface
	objects   *manifest.Client
	// admin and cloudProvider are nil unless a provider runs for this cluster.
	admin         *admin.Client
	cloudProvider externalgrpc.CloudProviderClient
}

func newTarget(access *rest.Config) (*Target, error) {
	client, clientErr := kubernetes.NewForConfig(access)
	lister, listerErr := metadata.NewForConfig(access)
	objects, objectsErr := manifest.NewClient(access)
	return &Target{host: access.Host, client: client, metadata: lister, objects: objects}, cmp.Or(clientErr, listerErr, objectsErr)
}

// WithCluster calls use with a cluster, and with its provider if one runs in stateDir, which may be "".
func WithCluster(ctx context.Context, access *rest.Config, stateDir string, use func(*Target) error) error {
	t, err := newTarget(access)
	if err != nil {
		return err
	}
	if stateDir == "" {
		return use(t)
	}
	t.admin, err = server.Dial(ctx, stateDir)
	if errors.Is(err, server.ErrNotRunning) {
		return use(t)
	}
	if err != nil {
		return err
	}
	defer t.admin.Close()
	connection, err := server.DialAutoscaler(stateDir)
	if err != nil {
		return err
	}
	defer connection.Close()
	t.cloudProvider = externalgrpc.NewCloudProviderClient(connection)
	t.isSandbox = statedir.IsSandbox(stateDir)
	return use(t)
}

// WithSandbox calls use with a throwaway sandbox, which runs the autoscaler program if one is named.
func WithSandbox(ctx context.Context, cfg config.Config, autoscaler string, use func(*Target) error) error {
	dir, err := os.MkdirTemp("", "scenario-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// The config's ports may be taken by the provider that it was written for.
	cfg.Listen, cfg.Metrics.Listen = "127.0.0.1:0", ""
	box, err := sandbox.Start(ctx, sandbox.Options{Config: &cfg, StateDir: dir, Autoscaler: autoscaler})
	if err != nil {
		return err
	}
	defer box.Stop()
	go func() {
		// A step would otherwise fail with no more than a refused connection.
		if err := box.Wait(context.WithoutCancel(ctx)); err != nil {
			glog.Errorf("The sandbox has failed: %v", err)
		}
	}()
	access, err := nodes.RESTConfig(box.Kubeconfig, "")
	if err != nil {
		return err
	}
	return WithCluster(ctx, access, dir, use)
}
