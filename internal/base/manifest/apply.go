package manifest

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
)

const (
	fieldManager = "multipass-autoscaler"
	// newKindTimeout is how long a kind may take to be served, once its definition is applied.
	newKindTimeout = time.Minute
)

// Client changes objects in one cluster.
type Client struct {
	dynamic dynamic.Interface
	kinds   discovery.CachedDiscoveryInterface
	mapper  *restmapper.DeferredDiscoveryRESTMapper
}

// NewClient does not contact the cluster.
func NewClient(config *rest.Config) (*Client, error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	kinds, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	cached := memory.NewMemCacheClient(kinds)
	return &Client{client, cached, restmapper.NewDeferredDiscoveryRESTMapper(cached)}, nil
}

// Apply parses documents and applies them as Client.Apply does.
func Apply(ctx context.Context, config *rest.Config, documents []byte) error {
	objects, err := Parse(documents)
	if err != nil {
		return err
	}
	client, err := NewClient(config)
	if err != nil {
		return err
	}
	return client.Apply(ctx, objects...)
}

// Apply creates or updates objects in order, by server-side apply. An object may follow the
// definition of its kind. One that needs a namespace and names none goes into the default one.
func (c *Client) Apply(ctx context.Context, objects ...Object) error {
	for _, object := range objects {
		resource, err := c.Resource(ctx, object)
		if err == nil {
			_, err = resource.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
		}
		if err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

// Delete removes those of the objects that exist.
func (c *Client) Delete(ctx context.Context, objects ...Object) error {
	for _, object := range objects {
		resource, err := c.ResourceNow(object)
		if err == nil {
			err = resource.Delete(ctx, object.GetName(), metav1.DeleteOptions{})
		}
		if err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			return fmt.Errorf("deleting %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

// Resource returns the client for an object's kind and namespace. It waits for a new kind to be served.
func (c *Client) Resource(ctx context.Context, object Object) (dynamic.ResourceInterface, error) {
	// The lookup that follows gives a better error than a timeout.
	_ = wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, newKindTimeout, true, func(context.Context) (bool, error) {
		if _, err := c.ResourceNow(object); !meta.IsNoMatchError(err) {
			return true, nil
		}
		c.mapper.Reset()
		return false, nil
	})
	return c.ResourceNow(object)
}

// Kind finds one by a name that kubectl would take, such as deploy, Deployment or widgets.example.org.
func (c *Client) Kind(name string) (schema.GroupVersionKind, error) {
	names, resource := restmapper.NewShortcutExpander(c.mapper, c.kinds, nil), schema.ParseGroupResource(name).WithVersion("")
	if kind, err := names.KindFor(resource); err == nil {
		return kind, nil
	}
	c.mapper.Reset() // It may be new.
	return names.KindFor(resource)
}

// ResourceNow is Resource for a kind that is served already, or else never will be.
func (c *Client) ResourceNow(object Object) (dynamic.ResourceInterface, error) {
	kind := object.GroupVersionKind()
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	resource := c.dynamic.Resource(mapping.Resource)
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return resource, nil
	}
	return resource.Namespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)), nil
}
