// Package inspect is the gRPC service that looks inside nodes, with Operations and flame graphs.
package inspect

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/flame"
	"multipass-autoscaler/internal/tools/guestshell"
	"multipass-autoscaler/internal/tools/operation"
	"multipass-autoscaler/proto/inspectpb"
)

var errNoCluster = errors.New("the provider has not reached the cluster yet; try again in a moment")

type service struct {
	inspectpb.UnimplementedInspectServer
	guests  guestshell.Guests
	metrics prometheus.Registerer
	// These are nil until the cluster answers.
	operations atomic.Pointer[operation.Manager]
	holds      atomic.Pointer[flame.Holds]
}

// Register adds the service to a server whose VMs have real guests. Call it before the server runs,
// and the loop that it returns once the cluster answers.
func Register(host *server.Server, runner guestshell.Runner) func(ctx context.Context, cluster *rest.Config) error {
	s := &service{guests: guestshell.Guests{VMs: host.Provider(), Runner: runner}, metrics: host.Metrics()}
	inspectpb.RegisterInspectServer(host, s)
	return s.run
}

func (s *service) run(ctx context.Context, cluster *rest.Config) error {
	core, coreErr := corev1client.NewForConfig(cluster)
	custom, customErr := dynamic.NewForConfig(cluster)
	if err := errors.Join(coreErr, customErr); err != nil {
		return err
	}
	s.holds.Store(flame.NewHolds(ctx, core.Nodes()))
	operations := operation.NewManager(s.guests, custom)
	s.operations.Store(operations)
	s.metrics.MustRegister(prometheus.CollectorFunc(operations.Collect))
	operations.Sync(ctx)
	return nil
}

func (s *service) ListOperations(ctx context.Context, _ *inspectpb.ListOperationsRequest) (*inspectpb.ListOperationsResponse, error) {
	if operations := s.operations.Load(); operations != nil {
		return operations.List(ctx)
	}
	return nil, errNoCluster
}

func (s *service) RunOperation(ctx context.Context, request *inspectpb.RunOperationRequest) (*inspectpb.RunOperationResponse, error) {
	if operations := s.operations.Load(); operations != nil {
		return operations.Run(ctx, request)
	}
	return nil, errNoCluster
}
