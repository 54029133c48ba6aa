// Package inspect is the gRPC service that looks inside nodes, with Operations and flame graphs.
package inspect

import (
	"context"

	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/flame"
	"multipass-autoscaler/internal/tools/guestshell"
	"multipass-autoscaler/internal/tools/operation"
	"multipass-autoscaler/proto/inspectpb"
)

// Register adds the service to a server whose VMs have real guests. Call it before the server runs,
// and the loop that it returns once the cluster answers.
func Register(s *server.Server, runner guestshell.Runner) func(ctx context.Context, cluster *rest.Config) error {
	guests := guestshell.Guests{VMs: s.Provider(), Runner: runner}
	operations := operation.NewManager(guests)
	profiler := &flame.VMs{Guests: guests}
	inspectpb.RegisterInspectServer(s, &service{operations: operations, profiler: profiler})
	s.Metrics().MustRegister(operations)
	return func(ctx context.Context, cluster *rest.Config) error {
		if err := profiler.Attach(ctx, cluster); err != nil {
			return err
		}
		return operations.Sync(ctx, cluster)
	}
}
