// Package registry serves images to nodes: a cluster's own, and public ones through a cache that all clusters share.
package registry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"cuelabs.dev/go/oci/ociregistry"
	"cuelabs.dev/go/oci/ociregistry/ociserver"
	"github.com/golang/glog"
	"github.com/opencontainers/go-digest"
	"oras.land/oras-go/v2/errdef"
)

// PullHandler is a read-only mirror of whichever registry a request names in its "ns" parameter.
// A nil cache leaves only the local images.
func PullHandler(local *Local, cache *Cache) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			http.Error(w, "this mirror is read-only", http.StatusMethodNotAllowed)
			return
		}
		serve(puller{registry: r.URL.Query().Get("ns"), local: local, cache: cache}).ServeHTTP(w, r)
	})
}

func serve(backend ociregistry.Interface) http.Handler {
	return ociserver.New(backend, &ociserver.Options{DisableReferrersAPI: true})
}

// puller reads one registry's images, the local ones first.
type puller struct {
	*ociregistry.Funcs
	registry string
	local    localView
	cache    *Cache
}

// localView is as much of the local images as a client may see.
type localView interface {
	tagged(name string) (descriptor, bool)
	open(id digest.Digest) (blobFile, error)
}

func (p puller) ResolveTag(ctx context.Context, repo, tag string) (descriptor, error) {
	origin := repository{p.registry, repo}
	if root, ok := p.local.tagged(origin.withTag(tag)); ok {
		return root, nil
	}
	if p.cache == nil {
		return descriptor{}, ociregistry.ErrManifestUnknown
	}
	root, err := p.cache.resolveTag(ctx, origin, tag)
	return root, miss(origin.withTag(tag), err, ociregistry.ErrManifestUnknown)
}

func (p puller) GetTag(ctx context.Context, repo, tag string) (ociregistry.BlobReader, error) {
	root, err := p.ResolveTag(ctx, repo, tag)
	if err != nil {
		return nil, err
	}
	return p.GetManifest(ctx, repo, root.Digest)
}

// ResolveManifest is how a pull by digest begins, so the cache lists the image under that digest.
func (p puller) ResolveManifest(ctx context.Context, repo string, id digest.Digest) (descriptor, error) {
	found, cached, err := p.manifest(ctx, repo, id)
	if cached {
		p.cache.remember(repository{p.registry, repo}.withDigest(id), found.self)
	}
	return found.self, err
}

// GetManifest answers from memory, since ociserver does not close a manifest's reader.
func (p puller) GetManifest(ctx context.Context, repo string, id digest.Digest) (ociregistry.BlobReader, error) {
	found, _, err := p.manifest(ctx, repo, id)
	if err != nil {
		return nil, err
	}
	return body{bytes.NewReader(found.text), io.NopCloser(nil), found.self}, nil
}

func (p puller) manifest(ctx context.Context, repo string, id digest.Digest) (found manifest, cached bool, err error) {
	if found, err = openManifest(p.local.open, id); err == nil {
		return found, false, nil
	}
	if p.cache == nil {
		return manifest{}, false, ociregistry.ErrManifestUnknown
	}
	origin := repository{p.registry, repo}
	found, err = p.cache.manifest(ctx, origin, id)
	return found, err == nil, miss(origin.withDigest(id), err, ociregistry.ErrManifestUnknown)
}

func (p puller) ResolveBlob(ctx context.Context, repo string, id digest.Digest) (descriptor, error) {
	if file, err := p.local.open(id); err == nil {
		return file.self, file.Close()
	}
	if p.cache == nil {
		return descriptor{}, ociregistry.ErrBlobUnknown
	}
	origin := repository{p.registry, repo}
	blob, err := p.cache.resolveBlob(ctx, origin, id)
	return blob, miss(origin.withDigest(id), err, ociregistry.ErrBlobUnknown)
}

func (p puller) GetBlob(ctx context.Context, repo string, id digest.Digest) (ociregistry.BlobReader, error) {
	return p.GetBlobRange(ctx, repo, id, everything.start, everything.end)
}

func (p puller) GetBlobRange(ctx context.Context, repo string, id digest.Digest, start, end int64) (ociregistry.BlobReader, error) {
	if file, err := p.local.open(id); err == nil {
		return file.section(span{start, end}), nil
	}
	if p.cache == nil {
		return nil, ociregistry.ErrBlobUnknown
	}
	origin := repository{p.registry, repo}
	blob, err := p.cache.open(ctx, wanted{origin: origin, id: id}, span{start, end})
	return blob, miss(origin.withDigest(id), err, ociregistry.ErrBlobUnknown)
}

// miss chooses the answer to a failure of the cache. containerd goes on to the registry after any, but
// reports ours if that fails too, so ours must not call an image missing that is only private or out of reach.
func miss(name string, err, notFound error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errdef.ErrNotFound), errors.Is(err, errNotAtMirror), errors.Is(err, errNoRoom):
		return notFound
	case isRefusal(err):
		return fmt.Errorf("%w: the registry wants credentials for %s, or has no such image", ociregistry.ErrDenied, name)
	default:
		logFailure(name, err)
		return ociregistry.NewHTTPError(fmt.Errorf("the provider cannot fetch %s; see its log", name), http.StatusBadGateway, nil, nil)
	}
}

func logFailure(name string, err error) { glog.Infof("Cannot cache %q: %v", name, err) }

// repository is where an image comes from, such as docker.io and library/busybox.
type repository struct{ registry, path string }

func (r repository) withTag(tag string) string { return r.registry + "/" + r.path + ":" + tag }

func (r repository) withDigest(id digest.Digest) string {
	return r.registry + "/" + r.path + "@" + id.String()
}
