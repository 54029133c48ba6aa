package registry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"strings"
	"time"

	"cuelabs.dev/go/oci/ociregistry"
	"github.com/opencontainers/go-digest"
)

// PushHandler is a registry without authentication, for a loopback port. It names images after
// registry, such as localhost:5001, and shows only what was pushed.
func PushHandler(local *Local, registry string) http.Handler {
	images := pushed{local}
	backend := serve(pusher{puller{registry: registry, local: images}, images})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A web page can reach a loopback port: with an Origin, or by a name of its own that leads there.
		if _, browser := r.Header["Origin"]; browser || !isLoopback(r.Host) {
			http.Error(w, "this registry serves only programs that ask for localhost", http.StatusForbidden)
			return
		}
		r = r.Clone(r.Context())
		if path.Base(path.Dir(r.URL.Path)) == "manifests" {
			if r.ContentLength > maxManifestBytes {
				http.Error(w, errManifestLarge.Error(), http.StatusRequestEntityTooLarge)
				return
			}
			r.Body = http.MaxBytesReader(w, r.Body, maxManifestBytes)
		}
		// A mount that cannot be had must begin an upload, where ociserver would fail it.
		if query := r.URL.Query(); query.Has("mount") && !images.has(digest.Digest(query.Get("mount"))) {
			r.URL.RawQuery = ""
		}
		backend.ServeHTTP(w, r)
	})
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	address, _ := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || address.IsLoopback()
}

// pushed is the part of the local images that was pushed, or is being pushed.
type pushed struct{ *Local }

func (p pushed) tagged(name string) (descriptor, bool) {
	image := p.snapshot()[name]
	return image.Root, image.Pushed
}

func (p pushed) open(id digest.Digest) (blobFile, error) {
	if !p.has(id) {
		return blobFile{}, fs.ErrNotExist
	}
	return p.Local.open(id)
}

func (p pushed) has(id digest.Digest) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, image := range p.images {
		if image.Pushed && image.has(id) {
			return true
		}
	}
	for held := range p.leases {
		if held.blob == id {
			return true
		}
	}
	return false
}

// pusher adds to puller what a push needs. Blobs are shared by all repositories.
type pusher struct {
	puller
	images pushed
}

func (p pusher) ResolveBlob(ctx context.Context, repo string, id digest.Digest) (descriptor, error) {
	p.images.changing.Lock()
	defer p.images.changing.Unlock()
	blob, err := p.puller.ResolveBlob(ctx, repo, id)
	if err == nil {
		p.images.lease(repo, sizes{id: blob.Size})
	}
	return blob, err
}

func (p pusher) MountBlob(ctx context.Context, _, repo string, id digest.Digest) (descriptor, error) {
	return p.ResolveBlob(ctx, repo, id)
}

// ResolveManifest looks only in the repository, or a client would skip a push that gives an image a new name.
func (p pusher) ResolveManifest(_ context.Context, repo string, id digest.Digest) (descriptor, error) {
	p.images.changing.Lock()
	defer p.images.changing.Unlock()
	origin := repository{p.registry, repo}
	for name, image := range p.images.snapshot() {
		inRepository := strings.HasPrefix(name, origin.withTag("")) || strings.HasPrefix(name, origin.withDigest(""))
		if !inRepository || !image.Pushed || !image.has(id) {
			continue
		}
		if found, err := openManifest(p.images.open, id); err == nil {
			blobs, err := found.contents(p.images.open)
			p.images.lease(repo, blobs)
			return found.self, err
		}
	}
	return descriptor{}, ociregistry.ErrManifestUnknown
}

// PushManifest names an image after its digest if it has no tag, until a tag or an index takes it in.
func (p pusher) PushManifest(_ context.Context, repo, tag string, text []byte, _ string) (descriptor, error) {
	root, err := parseManifest(text, digest.FromBytes(text))
	if err != nil {
		return descriptor{}, fmt.Errorf("%w: %w", ociregistry.ErrManifestInvalid, err)
	}
	origin := repository{p.registry, repo}
	name := origin.withTag(tag)
	if tag == "" {
		name = origin.withDigest(root.self.Digest)
	}
	file := p.images.newIncoming()
	defer p.images.tidy()
	defer file.discard()
	if _, err := file.ReadFrom(bytes.NewReader(text)); err != nil {
		return descriptor{}, err
	}
	var blobs sizes
	err = p.images.change(func(images catalog) (err error) {
		if blobs, err = root.contents(p.images.open); err != nil {
			return err
		}
		for id := range blobs {
			delete(images, origin.withDigest(id))
		}
		images[name] = record{Root: root.self, Blobs: blobs, Added: time.Now().UTC(), Pushed: true}
		return file.keep()
	})
	switch {
	case errors.Is(err, errMissing):
		err = fmt.Errorf("%w: %w", ociregistry.ErrManifestBlobUnknown, err)
	case errors.Is(err, errBadManifest):
		err = fmt.Errorf("%w: %w", ociregistry.ErrManifestInvalid, err)
	case err == nil:
		p.images.release(repo, blobs)
	}
	return root.self, err
}

func (p pusher) Tags(_ context.Context, repo, after string) iter.Seq2[string, error] {
	var tags []string
	for _, image := range p.images.List() {
		if tag, ok := strings.CutPrefix(image.Name, repository{p.registry, repo}.withTag("")); ok && image.Pushed && tag > after {
			tags = append(tags, tag)
		}
	}
	return ociregistry.SliceSeq(tags)
}
