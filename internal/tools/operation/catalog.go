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
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

const (
	rewatchPause  = time.Second
	maxNamesShown = 20
)

var errUndefined = errors.New("the cluster does not define Operations; run: multipass-autoscaler operation install")

// catalog reads the Operations of a cluster.
type catalog struct{ client dynamic.Interface }

func (c catalog) operations() dynamic.ResourceInterface {
	return c.client.Resource(schema.GroupVersionResource{Group: apiGroup, Version: "v1", Resource: "operations"})
}

// list also returns the resource version from which to watch.
func (c catalog) list(ctx context.Context) (set, string, error) {
	list, err := c.operations().List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil, "", errUndefined
	}
	if err != nil {
		return nil, "", fmt.Errorf("listing Operations: %w", err)
	}
	all := make(set, len(list.Items))
	for _, object := range list.Items {
		all[object.GetName()] = parse(&object)
	}
	return all, list.GetResourceVersion(), nil
}

func (c catalog) get(ctx context.Context, name string) (Operation, error) {
	if object, err := c.operations().Get(ctx, name, metav1.GetOptions{}); err == nil {
		return parse(object), nil
	}
	all, _, err := c.list(ctx)
	if op, found := all[name]; found || err != nil {
		return op, err
	}
	if len(all) == 0 || len(all) > maxNamesShown {
		return Operation{}, fmt.Errorf("there is no Operation %q; see: multipass-autoscaler operation list", name)
	}
	return Operation{}, fmt.Errorf("there is no Operation %q; choose from %s", name, strings.Join(slices.Sorted(maps.Keys(all)), ", "))
}

// follow publishes all Operations, at first and after each change, until ctx ends. An informer
// would not do: without a definition it never syncs, and fills the log with its attempts.
func (c catalog) follow(ctx context.Context, publish func(set)) {
	var reported string
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := c.listAndWatch(ctx, publish)
		if err != nil && ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			glog.Warningf("Nodes keep the Operations that they have for now: %v", err)
		}
	}, rewatchPause)
}

func (c catalog) listAndWatch(ctx context.Context, publish func(set)) error {
	all, version, err := c.list(ctx)
	if errors.Is(err, errUndefined) {
		return c.awaitDefinition(ctx, func() { publish(set{}) })
	}
	if err != nil {
		return err
	}
	publish(maps.Clone(all))
	changes, err := c.operations().Watch(ctx, metav1.ListOptions{ResourceVersion: version})
	if err != nil {
		return fmt.Errorf("watching Operations: %w", err)
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		object, ok := change.Object.(*unstructured.Unstructured)
		switch {
		case !ok || change.Type == watch.Error:
			return nil // The next listing starts afresh.
		case change.Type == watch.Deleted:
			delete(all, object.GetName())
		default:
			all[object.GetName()] = parse(object)
		}
		publish(maps.Clone(all))
	}
	return nil
}

// awaitDefinition returns once there may be a definition. It calls absent only if there really is
// none, because one that is not served yet can have Operations behind it.
func (c catalog) awaitDefinition(ctx context.Context, absent func()) error {
	options := metav1.ListOptions{FieldSelector: "metadata.name=" + crdName}
	existing, err := definitions(c.client).List(ctx, options)
	if err != nil || len(existing.Items) > 0 {
		return err
	}
	absent()
	options.ResourceVersion = existing.GetResourceVersion()
	changes, err := definitions(c.client).Watch(ctx, options)
	if err != nil {
		return err
	}
	defer changes.Stop()
	<-changes.ResultChan()
	return nil
}
