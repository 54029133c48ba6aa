package endpoints

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const (
	workers          = 8
	firstRetryDelay  = 50 * time.Millisecond
	longestRetryWait = 30 * time.Second
)

// round is the state that is built afresh at each resync. Its queue holds the names of endpoints.
type round struct {
	*Controller
	api       calico
	nodes     cache.SharedIndexInformer
	endpoints cache.SharedIndexInformer
	queue     workqueue.TypedRateLimitingInterface[string]
	writes    pacer
	// lost is the error of a write that was out of date. A round of no duration ends before the retry.
	lost atomic.Pointer[error]
}

func (c *Controller) newRound(api calico) *round {
	return &round{
		Controller: c,
		api:        api,
		nodes:      newNodeInformer(c.core.Nodes(), c.rules),
		endpoints:  newEndpointInformer(api.client),
		queue: workqueue.NewTypedRateLimitingQueue(
			workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetryDelay, longestRetryWait)),
	}
}

// run deals with everything that the listings show, and then with changes for the given time.
func (r *round) run(ctx context.Context, duration time.Duration) error {
	ctx, stop := context.WithCancelCause(ctx)
	var watching, working sync.WaitGroup
	defer watching.Wait()
	defer stop(nil)
	defer r.queue.ShutDown()

	if err := r.watch(ctx, stop, &watching); err != nil {
		return err
	}
	r.status.following(r.api.version.String())
	for range workers {
		working.Go(func() { r.work(ctx) })
	}
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	// The workers first finish what is queued, so that a short resync cannot starve the end of the queue.
	r.queue.ShutDown()
	working.Wait()
	return context.Cause(ctx)
}

// watch starts the informers, and returns once all that they listed is queued. A failed listing ends the round.
func (r *round) watch(ctx context.Context, stop context.CancelCauseFunc, watching *sync.WaitGroup) error {
	var listed []cache.DoneChecker
	for _, source := range []struct {
		resource  string
		informer  cache.SharedIndexInformer
		transform cache.TransformFunc
		handler   cache.ResourceEventHandler
	}{
		{"nodes", r.nodes, trimNode, r.nodeHandler()},
		{endpointResource, r.endpoints, trimEndpoint, r.endpointHandler()},
	} {
		onError := func(_ context.Context, _ *cache.Reflector, err error) { stop(explainListing(source.resource, err)) }
		registration, err := source.informer.AddEventHandler(source.handler)
		err = errors.Join(err, source.informer.SetTransform(source.transform), source.informer.SetWatchErrorHandlerWithContext(onError))
		if err != nil {
			return err
		}
		listed = append(listed, registration.HasSyncedChecker())
		watching.Go(func() { source.informer.RunWithContext(ctx) })
	}
	deadline := time.AfterFunc(listTimeout, func() { stop(fmt.Errorf("the API server listed nothing for %s", listTimeout)) })
	defer deadline.Stop()
	cache.WaitFor(ctx, "", listed...)
	return context.Cause(ctx)
}

func explainListing(resource string, err error) error {
	switch {
	case resource == endpointResource && apierrors.IsNotFound(err):
		return errNoCalico
	case apierrors.IsForbidden(err):
		return fmt.Errorf("watch %s: %w; grant what `multipass-autoscaler manifests --sidecar` prints", resource, err)
	}
	return fmt.Errorf("watch %s: %w", resource, err)
}

func (r *round) work(ctx context.Context) {
	for {
		name, finished := r.queue.Get()
		if finished || ctx.Err() != nil {
			return
		}
		err := r.reconcile(ctx, name)
		if err == nil {
			r.queue.Forget(name)
		} else {
			r.queue.AddRateLimited(name)
		}
		if outOfDate(err) {
			r.lost.Store(&err)
		} else if ctx.Err() == nil {
			r.status.reconciled(name, err)
		}
		r.queue.Done(name)
	}
}

// outOfDate is true for a write that was based on a cache which had yet to see another write.
func outOfDate(err error) bool {
	return apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}
