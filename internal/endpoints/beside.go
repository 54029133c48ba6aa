package endpoints

import (
	"context"
	"fmt"

	"github.com/golang/glog"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/config"
)

// Beside returns the loop that runs in the provider's process, with its metrics in registry if that is not nil.
// The loop ends at once if it is turned off, or if a sidecar does the work.
func Beside(settings config.Endpoints, onByDefault bool, cluster *rest.Config, registry prometheus.Registerer) func(context.Context) error {
	enabled := onByDefault
	if settings.Enabled != nil {
		enabled = *settings.Enabled
	}
	return func(ctx context.Context) error {
		if !enabled {
			return nil
		}
		if settings.Sidecar {
			glog.Info("Host endpoints are left to the sidecar in the autoscaler's pod")
			return nil
		}
		controller, err := New(cluster, Options{Settings: settings, Report: func(change Change) { glog.Info(change) }})
		if err != nil {
			return err
		}
		if registry != nil {
			if err := registry.Register(controller.status); err != nil {
				return fmt.Errorf("register the metrics of host endpoints: %w", err)
			}
		}
		controller.Run(ctx)
		return nil
	}
}
