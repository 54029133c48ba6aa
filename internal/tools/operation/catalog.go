package operation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/golang/glog"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
)

const (
	// rewatchPause is also how long a new definition can go unnoticed. An informer would back off to a minute.
	rewatchPause  = 3 * time.Second
	maxNamesShown = 20
)

var errUndefined = errors.New("the cluster does not define Operations; run: multipass-autoscaler operation install")

// catalog reads the Operations of a cluster.
type catalog struct{ client dynamic.Interface }

func (c catalog) operations() dynamic.ResourceInterface {
	return c.client.Resource(schema.GroupVersionResource{Group: apiGroup, Version: "v1", Resource: "operations"})
}

func (c catalog) list(ctx context.Context) (set, error) {
	list, err := c.operations().List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil, errUndefined
	}
	if err != nil {
		return nil, fmt.Errorf("listing Operations: %w", err)
	}
	all := set{}
	for _, object := range list.Items {
		all[object.GetName()] = parse(&object)
	}
	return all, nil
}

func (c catalog) get(ctx context.Context, name string) (Operation, error) {
	if object, err := c.operations().Get(ctx, name, metav1.GetOptions{}); err == nil {
		return parse(object), nil
	}
	all, err := c.list(ctx)
	if op, found := all[name]; found || err != nil {
		return op, err
	}
	if len(all) == 0 || len(all) > maxNamesShown {
		return Operation{}, fmt.Errorf("there is no Operation %q; see: multipass-autoscaler operation list", name)
	}
	return Operation{}, fmt.Errorf("there is no Operation %q; choose from %s", name, strings.Join(slices.Sorted(maps.Keys(all)), ", "))
}

// follow publishes all Operations, at first and after each change, until ctx ends.
func (c catalog) follow(ctx context.Context, publish func(set)) {
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return c.operations().List(ctx, options)
		},
		WatchFuncWithContext: c.operations().Watch,
	}
	store := cache.NewUndeltaStore(func(objects []any) {
		all := set{}
		for _, object := range objects {
			op := parse(object.(*unstructured.Unstructured))
			all[op.Name] = op
		}
		publish(all)
	}, cache.MetaNamespaceKeyFunc)
	reflector := cache.NewReflector(source, &unstructured.Unstructured{}, store, 0)

	var reported string
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := reflector.ListAndWatchWithContext(ctx)
		if apierrors.IsNotFound(err) {
			// A definition that is not served yet can have Operations behind it.
			_, err = definitions(c.client).Get(ctx, crdName, metav1.GetOptions{})
		}
		if apierrors.IsNotFound(err) {
			publish(set{})
		} else if err != nil && ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			glog.Warningf("Nodes keep the Operations that they have for now: %v", err)
		}
	}, rewatchPause)
}
