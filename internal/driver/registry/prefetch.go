package registry

import (
	"context"
	"math"
	"slices"

	"github.com/opencontainers/go-digest"
)

// PrefetchFile returns once the cache holds a file.
func (c *Cache) PrefetchFile(ctx context.Context, address string) error {
	file, err := c.resolveFile(ctx, address)
	if err != nil {
		return err
	}
	return c.await(ctx, wanted{url: address, id: file.Digest})
}

// PrefetchImage returns once the cache holds what a guest of this host's architecture would pull for an image.
func (c *Cache) PrefetchImage(ctx context.Context, name string) error {
	origin, tag, pinned, err := splitName(name)
	root := descriptor{Digest: pinned}
	if err == nil && pinned == "" {
		root, err = c.resolveTag(ctx, origin, tag)
	}
	if err != nil {
		return err
	}
	image, err := platformManifest(root.Digest, func(id digest.Digest) (manifest, error) { return c.manifest(ctx, origin, id) })
	if err != nil {
		return err
	}
	for _, blob := range slices.Concat([]descriptor{image.Config}, image.Layers) {
		if err := c.await(ctx, wanted{origin: origin, id: blob.Digest}); err != nil {
			return err
		}
	}
	return nil
}

// await opens the empty range at a blob's end, which is there once all of it is.
func (c *Cache) await(ctx context.Context, blob wanted) error {
	end, err := c.open(ctx, blob, span{math.MaxInt64, -1})
	if err != nil {
		return err
	}
	return end.Close()
}

// Downloaded counts the bytes that this process has fetched into the cache.
func (c *Cache) Downloaded() int64 { return c.upstream.received.Load() }
