// Package retry waits for what takes a while to work.
package retry

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const interval = 500 * time.Millisecond

// For calls try until it succeeds or is Hopeless. When time runs out it returns the last failure,
// which says more than a deadline's own error.
func For(ctx context.Context, limit time.Duration, try func(context.Context) error) error {
	_, err := backoff.Retry(ctx, func() (any, error) { return nil, try(ctx) },
		backoff.WithBackOff(backoff.NewConstantBackOff(interval)), backoff.WithMaxElapsedTime(limit))
	return err
}

// While tries again only after the given error, which must prove that nothing has happened.
func While(ctx context.Context, passing error, limit time.Duration, try func(context.Context) error) error {
	return For(ctx, limit, func(ctx context.Context) error {
		err := try(ctx)
		return HopelessIf(!errors.Is(err, passing), err)
	})
}

// HopelessIf marks a failure that trying again will not cure. It returns nil for nil.
func HopelessIf(hopeless bool, err error) error {
	if hopeless {
		return backoff.Permanent(err)
	}
	return err
}
