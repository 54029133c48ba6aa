package manifest

import (
	"context"

	"k8s.io/client-go/dynamic"
)

// Resource returns the client for an object's kind and namespace. It waits for a new kind to be served.
func (c *Client) Resource(ctx context.Context, object Object) (dynamic.ResourceInterface, error) {
	c.awaitKind(ctx, object.GroupVersionKind())
	return c.resource(object)
}
