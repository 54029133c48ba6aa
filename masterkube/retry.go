package masterkube

import (
	"context"
	"errors"
	"time"
)

const retryInterval = 500 * time.Millisecond

// permanentError is a failure that trying again will not cure.
type permanentError struct{ error }

// retry calls try until it succeeds or fails for good. When time runs out it returns the last
// failure, which says more than the deadline's own error.
func retry(ctx context.Context, limit time.Duration, try func(context.Context) error) error {
	for deadline := time.Now().Add(limit); ; {
		err := try(ctx)
		if permanent, ok := errors.AsType[permanentError](err); ok {
			return permanent.error
		}
		if err == nil || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryInterval):
		}
	}
}
