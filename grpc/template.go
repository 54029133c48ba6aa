package grpc

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// templateCache encodes each group's template once, as sorting its maps and formatting its
// quantities would be most of the work of a call.
type templateCache struct {
	mu      sync.Mutex
	byGroup map[string]encodedTemplate
}

type encodedTemplate struct {
	node  *corev1.Node
	bytes []byte
}

// encode relies on the provider to return another pointer whenever the content changes.
func (c *templateCache) encode(group string, node *corev1.Node) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cached := c.byGroup[group]; cached.node == node {
		return cached.bytes, nil
	}
	bytes, err := node.Marshal()
	if err != nil {
		return nil, err
	}
	if c.byGroup == nil {
		c.byGroup = map[string]encodedTemplate{}
	}
	c.byGroup[group] = encodedTemplate{node, bytes}
	return bytes, nil
}
