package masterkube

import (
	"cmp"
	"context"
	"errors"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/host"
	"multipass-autoscaler/multipass"
)

func (c Cluster) checkMultipass(ctx context.Context) Finding {
	const check = "multipass"
	ctx, cancel := context.WithTimeout(ctx, min(c.timeouts().Command, c.timeouts().Answer()))
	defer cancel()
	backend, err := host.New(c.Config).Backend(ctx)
	if failure, failed := errors.AsType[*multipass.Error](cmp.Or(err, backend.Unfit)); failed {
		return fatal(check, failure.Cause(), cmp.Or(failure.Advice(), "see whether `multipass version` works"))
	}
	return fine(check, backend.Release+" with "+backend.Driver)
}

// CheckDriver refuses a driver whose VMs cannot be nodes. A Multipass that does not answer may come back, and passes.
func CheckDriver(ctx context.Context, cfg *config.Config) error {
	ctx, cancel := context.WithTimeout(ctx, cfg.Multipass.Timeouts.Glance())
	defer cancel()
	backend, _ := host.New(cfg).Backend(ctx)
	return backend.Unfit
}
