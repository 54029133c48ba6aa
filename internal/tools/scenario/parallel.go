package scenario

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	maxWorkers     = 16
	itemsPerWorker = 50
	requestTimeout = time.Minute
)

// forEach makes n changes, and starts no more after a failure or once ctx ends. One that is under
// way is never cancelled: the clean-up must know whether it happened. A few are made in order, so
// that a small test schedules its pods the same way every time.
func forEach(ctx context.Context, n int, change func(ctx context.Context, i int) error) error {
	workers, open := errgroup.WithContext(ctx)
	workers.SetLimit(min(1+n/itemsPerWorker, maxWorkers))
	for i := range n {
		workers.Go(func() error {
			if err := open.Err(); err != nil {
				return err
			}
			request, cancel := uninterrupted(ctx)
			defer cancel()
			return change(request, i)
		})
	}
	return workers.Wait()
}

func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
}
