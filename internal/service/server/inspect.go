package server

import (
	"context"

	"k8s.io/client-go/rest"

	services "multipass-autoscaler/grpc"
	"multipass-autoscaler/internal/tools/flame"
	"multipass-autoscaler/internal/tools/guestshell"
	"multipass-autoscaler/internal/tools/operation"
)

// Inspect adds Operations and flame graphs to a server whose VMs have real guests. Call it before
// Run, and the loop that it returns once the cluster answers.
func (s *Server) Inspect(runner guestshell.Runner) func(ctx context.Context, cluster *rest.Config) error {
	guests := guestshell.Guests{VMs: s.provider, Runner: runner}
	operations, profiler := operation.NewManager(guests), &flame.VMs{Guests: guests}
	services.RegisterInspect(s, operations, profiler)
	s.Metrics().MustRegister(operations)
	return func(ctx context.Context, cluster *rest.Config) error {
		if err := profiler.Attach(ctx, cluster); err != nil {
			return err
		}
		return operations.Sync(ctx, cluster)
	}
}
