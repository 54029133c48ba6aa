package nodes

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
)

// Watch follows every Node through an informer.
func (c *Cluster) Watch(ctx context.Context, changed func(name string, node *corev1.Node)) error {
	return watchAll(ctx, c.Client.CoreV1().RESTClient(), "nodes", &corev1.Node{}, changed)
}

// watchAll returns once changed has been told of every object that exists.
func watchAll[Object runtime.Object](ctx context.Context, client rest.Interface, resource string, kind Object, changed func(string, Object)) error {
	handler, err := follow(ctx, cache.NewListWatchFromClient(client, resource, "", fields.Everything()), kind, changed)
	if err != nil {
		return err
	}
	// A watch that is refused is retried for ever, so a plain request finds out why.
	if err := client.Get().Resource(resource).Param("limit", "1").Do(ctx).Error(); err != nil {
		return err
	}
	cache.WaitForCacheSync(ctx.Done(), handler.HasSynced)
	return ctx.Err()
}

// FollowConfigMap calls changed with a ConfigMap's data at each change, until ctx ends. A deleted one has none.
func (c *Cluster) FollowConfigMap(ctx context.Context, namespace, name string, changed func(data map[string]string)) error {
	source := cache.NewListWatchFromClient(c.Client.CoreV1().RESTClient(), "configmaps", namespace, fields.OneTermEqualSelector("metadata.name", name))
	_, err := follow(ctx, source, &corev1.ConfigMap{}, func(_ string, now *corev1.ConfigMap) { changed(cmp.Or(now, &corev1.ConfigMap{}).Data) })
	return err
}

// follow gives changed the zero value for an object that is deleted.
func follow[Object runtime.Object](ctx context.Context, source cache.ListerWatcher, kind Object, changed func(key string, now Object)) (cache.ResourceEventHandlerRegistration, error) {
	informer := cache.NewSharedInformer(source, kind, 0)
	if err := informer.SetTransform(trim); err != nil {
		return nil, err
	}
	tell := func(object, now any) {
		if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(object); err == nil {
			typed, _ := now.(Object)
			changed(key, typed)
		}
	}
	go informer.RunWithContext(ctx)
	return informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { tell(object, object) },
		UpdateFunc: func(_, object any) { tell(object, object) },
		DeleteFunc: func(object any) { tell(object, nil) },
	})
}

// trim drops the bulk of a Node, which nobody reads.
func trim(object any) (any, error) {
	if node, ok := object.(*corev1.Node); ok {
		node.ManagedFields, node.Status.Images = nil, nil
	}
	return object, nil
}

// Node reads a Node from the API server, and returns nil if there is none.
func (c *Cluster) Node(ctx context.Context, name string) (*corev1.Node, error) {
	node, err := c.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, IgnoreNotFound(err)
	}
	return node, nil
}

// EditNode starts again whenever the Node changes under it, as a new one does many times a second.
func (c *Cluster) EditNode(ctx context.Context, name string, edit func(*corev1.Node)) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := c.Node(ctx, name)
		if node == nil {
			return err
		}
		capacity, update := node.Status.Capacity.DeepCopy(), c.Client.CoreV1().Nodes().Update
		if edit(node); !equality.Semantic.DeepEqual(capacity, node.Status.Capacity) {
			update = c.Client.CoreV1().Nodes().UpdateStatus
		}
		_, err = update(ctx, node, metav1.UpdateOptions{})
		return IgnoreNotFound(err)
	})
}

// DeleteNode succeeds if there is no such Node.
func (c *Cluster) DeleteNode(ctx context.Context, name string) error {
	return IgnoreNotFound(c.Client.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}))
}

// IgnoreNotFound is for a request whose object need not exist.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
