package endpoints

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	nodes     cache.TypedSharedIndexInformer[*corev1.Node]
	endpoints cache.TypedSharedIndexInformer[*unstructured.Unstructured]
	queue     workqueue.TypedRateLimitingInterface[string]
	writes    pacer
	// lost is the error of a write that was out of date. A round of no duration ends before the retry.
	lost atomic.Pointer[error]
}

func (c *Controller) newRound(api calico) *round {
	nodes := cache.NewSharedIndexInformer(newSource(c.core.Nodes().List, c.core.Nodes().Watch), &corev1.Node{}, 0, cache.Indexers{})
	endpoints := cache.NewSharedIndexInformer(newSource(api.client.List, api.client.Watch), &unstructured.Unstructured{}, 0, nil)
	backOff := workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetryDelay, longestRetryWait)
	return &round{
		Controller: c,
		api:        api,
		nodes:      cache.NewTypedSharedIndexInformer[*corev1.Node](nodes),
		endpoints:  cache.NewTypedSharedIndexInformer[*unstructured.Unstructured](endpoints),
		queue:      workqueue.NewTypedRateLimitingQueue(backOff),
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
