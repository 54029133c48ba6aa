package endpoints

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
)

// byEndpoint indexes nodes by the names of the endpoints that they are to have.
const byEndpoint = "endpoint"

// newSource lists the present state. An informer would settle for whatever the API server's cache has,
// and the endpoints of a node that is missing there would be deleted.
func newSource[List runtime.Object](list func(context.Context, metav1.ListOptions) (List, error), watch cache.WatchFuncWithContext) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return list(ctx, metav1.ListOptions{})
		},
		WatchFuncWithContext: watch,
	}
}

// watch starts the informers, and returns once all that they listed is queued. A failed listing ends the round.
func (r *round) watch(ctx context.Context, stop context.CancelCauseFunc, watching *sync.WaitGroup) error {
	nodes, nodesErr := r.nodes.AddTypedEventHandler(cache.TypedResourceEventHandlerFuncs[*corev1.Node]{
		AddFunc:    func(node *corev1.Node) { r.queueDifferences(nil, node) },
		UpdateFunc: r.queueDifferences,
		DeleteFunc: func(gone cache.DeletedObject[*corev1.Node]) { r.queueDifferences(gone.OptionalObj, nil) },
	})
	// Other people's endpoints count too, as they may hold a name that a rule calls for.
	endpoints, endpointsErr := r.endpoints.AddTypedEventHandler(cache.TypedResourceEventHandlerFuncs[*unstructured.Unstructured]{
		AddFunc:    func(endpoint *unstructured.Unstructured) { r.queue.Add(endpoint.GetName()) },
		UpdateFunc: func(_, endpoint *unstructured.Unstructured) { r.queue.Add(endpoint.GetName()) },
		DeleteFunc: func(gone cache.DeletedObject[*unstructured.Unstructured]) { r.queue.Add(gone.GetName()) },
	})
	err := errors.Join(nodesErr, endpointsErr,
		r.nodes.AddTypedIndexers(cache.TypedIndexers[*corev1.Node]{byEndpoint: r.endpointNames}),
		r.nodes.SetTransform(trimNode),
		r.nodes.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { stop(explainListing("nodes", err)) }),
		r.endpoints.SetTransform(trimEndpoint),
		r.endpoints.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { stop(explainListing(endpointResource, err)) }),
	)
	if err != nil {
		return err
	}
	watching.Go(func() { r.nodes.RunWithContext(ctx) })
	watching.Go(func() { r.endpoints.RunWithContext(ctx) })
	deadline := time.AfterFunc(listTimeout, func() { stop(fmt.Errorf("the API server listed nothing for %s", listTimeout)) })
	defer deadline.Stop()
	cache.WaitFor(ctx, "", nodes.HasSyncedChecker(), endpoints.HasSyncedChecker())
	return context.Cause(ctx)
}

func (r *round) endpointNames(node *corev1.Node) ([]string, error) {
	return sets.KeySet(r.rules.endpointsOf(node)).UnsortedList(), nil
}

// queueDifferences queues the endpoints that a change of a node affects. A heartbeat affects none.
func (r *round) queueDifferences(before, after *corev1.Node) {
	old, current := r.rules.endpointsOf(before), r.rules.endpointsOf(after)
	for name := range sets.KeySet(old).Union(sets.KeySet(current)) {
		if !old[name].equal(current[name]) {
			r.queue.Add(name)
		}
	}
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

// trimNode keeps only what rules read, which is a small part of a Node.
func trimNode(object any) (any, error) {
	node := object.(*corev1.Node)
	return &corev1.Node{
		Name: node.Name, ResourceVersion: node.ResourceVersion, Labels: node.Labels,
		Status: corev1.NodeStatus{Addresses: node.Status.Addresses},
	}, nil
}

func trimEndpoint(object any) (any, error) {
	object.(*unstructured.Unstructured).SetManagedFields(nil)
	return object, nil
}
