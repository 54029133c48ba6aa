package live

import (
	"context"
	"slices"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"multipass-autoscaler/internal/tools/importer/snapshot"
)

var watchedKinds = []string{snapshot.KindDeployment, snapshot.KindStatefulSet, snapshot.KindDaemonSet, snapshot.KindJob, snapshot.KindPod, snapshot.KindHPA}

// Change is an object's new state, or its last.
type Change struct {
	snapshot.Entry
	Deleted bool
}

// Watch reports what has changed since Read, one change at a time, until the context ends. Of pods, it sees only those of
// Jobs. It returns the resources of which it may have missed changes.
func (c *Cluster) Watch(ctx context.Context, report func(Change)) (missed []string) {
	var mu sync.Mutex
	var watches sync.WaitGroup
	for _, source := range c.sources() {
		version, listed := c.versions[source.kind]
		if !listed || !slices.Contains(watchedKinds, source.kind) {
			continue
		}
		watches.Go(func() {
			complete := source.follow(ctx, version, func(change Change) {
				mu.Lock()
				defer mu.Unlock()
				report(change)
			})
			mu.Lock()
			defer mu.Unlock()
			if !complete {
				missed = append(missed, source.resource)
			}
		})
	}
	watches.Wait()
	slices.Sort(missed)
	return missed
}

// follow lists again if the server has forgotten the version, as after a long loss of the connection.
func (s source) follow(ctx context.Context, version string, report func(Change)) (complete bool) {
	selector := ""
	if s.kind == snapshot.KindPod {
		selector = batchv1.JobNameLabel
	}
	for complete = true; ; complete = false {
		err := s.watch(ctx, selector, version, report)
		if ctx.Err() != nil {
			return complete
		}
		if !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) {
			return false
		}
		if version, err = s.list(ctx, selector, reporting(report, false)); err != nil {
			return false
		}
	}
}

func (s source) watch(ctx context.Context, selector, version string, report func(Change)) error {
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.Watch, options.LabelSelector = true, selector
			return s.request(options).Watch(ctx)
		},
	})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		if err := reduce(s.kind, event.Object, reporting(report, event.Type == watch.Deleted)); err != nil {
			return err
		}
	}
	return nil
}

func reporting(report func(Change), deleted bool) func(snapshot.Entry) error {
	return func(entry snapshot.Entry) error {
		report(Change{entry, deleted})
		return nil
	}
}
