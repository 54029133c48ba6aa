package endpoints

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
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

func newNodeInformer(client corev1client.NodeInterface, rules rules) cache.SharedIndexInformer {
	return cache.NewSharedIndexInformer(newSource(client.List, client.Watch), &corev1.Node{}, 0, cache.Indexers{
		byEndpoint: func(object any) ([]string, error) {
			return slices.Collect(maps.Keys(rules.endpointsOf(object.(*corev1.Node)))), nil
		},
	})
}

// newEndpointInformer follows other people's endpoints too, as they may hold a name that a rule calls for.
func newEndpointInformer(client dynamic.ResourceInterface) cache.SharedIndexInformer {
	return cache.NewSharedIndexInformer(newSource(client.List, client.Watch), &unstructured.Unstructured{}, 0, nil)
}

// trimNode keeps only what rules read, which is a small part of a Node.
func trimNode(object any) (any, error) {
	node := object.(*corev1.Node)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, ResourceVersion: node.ResourceVersion, Labels: node.Labels},
		Status:     corev1.NodeStatus{Addresses: node.Status.Addresses},
	}, nil
}

func trimEndpoint(object any) (any, error) {
	object.(*unstructured.Unstructured).SetManagedFields(nil)
	return object, nil
}

// nodeHandler queues the endpoints that a change of a node affects. A heartbeat affects none.
func (r *round) nodeHandler() cache.ResourceEventHandler {
	return onChange(func(before, after any) {
		old, current := r.endpointsOfCached(before), r.endpointsOfCached(after)
		for name := range old {
			if _, stays := current[name]; !stays {
				r.queue.Add(name)
			}
		}
		for name, content := range current {
			if !content.equal(old[name]) {
				r.queue.Add(name)
			}
		}
	})
}

func (r *round) endpointsOfCached(object any) map[string]content {
	if node, ok := object.(*corev1.Node); ok {
		return r.rules.endpointsOf(node)
	}
	return nil
}

func (r *round) endpointHandler() cache.ResourceEventHandler {
	return onChange(func(before, after any) {
		if after == nil {
			after = before
		}
		r.queue.Add(after.(*unstructured.Unstructured).GetName())
	})
}

// onChange reports every event as a pair, with nil for the side on which the object does not exist.
func onChange(changed func(before, after any)) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { changed(nil, object) },
		UpdateFunc: changed,
		DeleteFunc: func(object any) {
			if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			changed(object, nil)
		},
	}
}
