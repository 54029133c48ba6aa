package registry

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/golang/glog"
	"github.com/opencontainers/go-digest"
)

// CacheOptions says where a cache keeps images, and how it fetches them.
type CacheOptions struct {
	Dir string
	// Limit is in bytes.
	Limit int64
	// Mirrors gives the URL to try before a registry, such as docker.io.
	Mirrors map[string]string
	// Proxy may be nil.
	Proxy func(*http.Request) (*url.URL, error)
}

// Cache keeps public images and packages in a directory that several processes may use at once.
type Cache struct {
	dir      cacheDir
	upstream *upstream
}

// NewCache touches neither the disk nor the network.
func NewCache(options CacheOptions) *Cache {
	return &Cache{cacheDir{options.Dir, options.Limit}, newUpstream(options.Mirrors, options.Proxy)}
}

// resolveTag always asks upstream, so that a moved tag is seen.
func (c *Cache) resolveTag(ctx context.Context, origin repository, tag string) (descriptor, error) {
	root, err := c.upstream.resolve(ctx, wanted{origin: origin, manifest: true}, tag)
	if root.Size > maxManifestBytes {
		return descriptor{}, errManifestLarge
	}
	return c.orLastKnown(origin.withTag(tag), root, err)
}

// orLastKnown remembers what upstream has said that a name stands for, and recalls that when it says nothing.
func (c *Cache) orLastKnown(name string, root descriptor, err error) (descriptor, error) {
	if err != nil {
		known, unknown := c.dir.readName(nameFile(name))
		if unknown != nil || isRefusal(err) {
			return descriptor{}, err
		}
		glog.Infof("Answering for %q with what it last was: %v", name, err)
		root = known.Root
	}
	c.remember(name, root)
	return root, nil
}

func (c *Cache) resolveBlob(ctx context.Context, origin repository, id digest.Digest) (descriptor, error) {
	if file, err := c.dir.open(id); err == nil {
		return file.self, file.Close()
	}
	blob, err := c.upstream.resolve(ctx, wanted{origin: origin}, id.String())
	if err == nil && blob.Size > c.dir.limit {
		err = errNoRoom
	}
	return blob, err
}

func (c *Cache) manifest(ctx context.Context, origin repository, id digest.Digest) (manifest, error) {
	blob, err := c.open(ctx, wanted{origin: origin, id: id, manifest: true}, everything)
	if err != nil {
		return manifest{}, err
	}
	return readManifest(blob)
}

// open reads a blob that is kept, joins its download, or begins one.
func (c *Cache) open(ctx context.Context, blob wanted, asked span) (body, error) {
	if err := blob.validate(); err != nil {
		return body{}, err
	}
	for began := time.Now(); time.Since(began) < c.upstream.stallTimeout; {
		if file, err := c.dir.open(blob.id); err == nil {
			return c.readKept(file, asked)
		}
		file, err := c.joinOrBegin(blob)
		if err != nil {
			return body{}, err
		}
		if file.File != nil {
			return c.follow(ctx, file, asked)
		}
		if err := pause(ctx); err != nil {
			return body{}, err
		}
	}
	return body{}, errStalled
}

// readKept drops a blob that was damaged on disk, which would otherwise fail every pull of it.
func (c *Cache) readKept(file blobFile, asked span) (body, error) {
	name := stem(file.self.Digest) + blobSuffix
	c.dir.touch(name)
	blob := file.section(asked)
	if asked != everything {
		return blob, nil
	}
	var err error
	if blob.Reader, err = verify(blob.Reader, blob.self, func() { _ = c.dir.remove(name) }); err != nil {
		file.Close()
	}
	return blob, err
}
