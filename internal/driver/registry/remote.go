package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"multipass-autoscaler/internal/base/config"
)

// Client reads public images for the host's own use, and keeps nothing.
type Client struct{ upstream *upstream }

// NewClient asks a registry's mirror in its place, so that the mirror's failure is the one reported.
func NewClient(cfg *config.Config) *Client {
	from := newUpstream(cfg.Mirrors.Registries, Proxy(cfg.Proxy))
	from.mirrorOnly = true
	return &Client{from}
}

// Remote is an image for Linux on this host's architecture, whose layers are still at the registry.
type Remote struct {
	// Digest is what the image's name stood for.
	Digest digest.Digest
	Config ocispec.ImageConfig
	// Layers begins with the lowest.
	Layers []ocispec.Descriptor

	upstream *upstream
	origin   repository
}

// Open reads an image's manifests and configuration, and checks each against its digest.
func (c *Client) Open(ctx context.Context, name string) (*Remote, error) {
	origin, tag, pinned, err := splitName(name)
	if err != nil {
		return nil, err
	}
	image := &Remote{Digest: pinned, upstream: c.upstream, origin: origin}
	if pinned == "" {
		image.Digest, err = image.resolve(ctx, tag)
	}
	if err == nil {
		err = image.describe(ctx)
	}
	if err != nil {
		return nil, explainRemote(err)
	}
	return image, nil
}

// OpenLayer returns a layer as the registry holds it. Reading fails before the end if the digest is wrong.
func (r *Remote) OpenLayer(ctx context.Context, layer ocispec.Descriptor) (io.ReadCloser, error) {
	blob, err := r.open(ctx, wanted{origin: r.origin, id: layer.Digest}, layer.Size)
	return blob, explainRemote(err)
}

// splitName returns either a tag or a digest.
func splitName(name string) (origin repository, tag string, pinned digest.Digest, err error) {
	parsed, err := reference.ParseDockerRef(name)
	if err != nil {
		return origin, "", "", fmt.Errorf("that is not an image's name: %w", err)
	}
	origin = repository{reference.Domain(parsed), reference.Path(parsed)}
	if digested, ok := parsed.(reference.Digested); ok {
		return origin, "", digested.Digest(), nil
	}
	return origin, parsed.(reference.Tagged).Tag(), "", nil
}

func (r *Remote) resolve(ctx context.Context, tag string) (digest.Digest, error) {
	root, err := r.upstream.resolve(ctx, wanted{origin: r.origin, manifest: true}, tag)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = fmt.Errorf("no answer came in time: %w", err)
	}
	return root.Digest, err
}

func (r *Remote) describe(ctx context.Context) error {
	found, err := platformManifest(r.Digest, func(id digest.Digest) (manifest, error) { return r.manifest(ctx, id) })
	if err != nil {
		return err
	}
	blob, err := r.open(ctx, wanted{origin: r.origin, id: found.Config.Digest}, maxManifestBytes)
	if err != nil {
		return err
	}
	defer blob.Close()
	text, err := io.ReadAll(blob)
	if err != nil {
		return err
	}
	var image ocispec.Image
	if err := json.Unmarshal(text, &image); err != nil {
		return fmt.Errorf("its configuration: %w", err)
	}
	if !runsHere(&image.Platform) {
		return fmt.Errorf("it is for %q, not for linux/%s", image.OS+"/"+image.Architecture, runtime.GOARCH)
	}
	r.Config, r.Layers = image.Config, found.Layers
	return nil
}

// platformManifest returns an image's manifest for Linux on this host's architecture.
func platformManifest(id digest.Digest, read func(digest.Digest) (manifest, error)) (manifest, error) {
	root, err := read(id)
	if err != nil || len(root.Manifests) == 0 {
		return root, err
	}
	i := slices.IndexFunc(root.Manifests, func(entry descriptor) bool { return runsHere(entry.Platform) })
	if i < 0 {
		return manifest{}, fmt.Errorf("it has no build for linux/%s", runtime.GOARCH)
	}
	return read(root.Manifests[i].Digest)
}

func runsHere(platform *ocispec.Platform) bool {
	return platform != nil && platform.OS == "linux" && platform.Architecture == runtime.GOARCH
}

func (r *Remote) manifest(ctx context.Context, id digest.Digest) (manifest, error) {
	blob, err := r.open(ctx, wanted{origin: r.origin, id: id, manifest: true}, maxManifestBytes)
	if err != nil {
		return manifest{}, err
	}
	return readManifest(blob)
}

func (r *Remote) open(ctx context.Context, blob wanted, limit int64) (body, error) {
	if err := blob.validate(); err != nil {
		return body{}, err
	}
	found, err := r.upstream.fetch(ctx, blob)
	if err != nil {
		return body{}, err
	}
	found.self.Digest = blob.id
	if found.self.Size > limit {
		err = fmt.Errorf("%s is larger than %d bytes", blob.id, limit)
	} else {
		found.Reader, err = verify(found.Reader, found.self, func() {})
	}
	if err != nil {
		found.Close()
		return body{}, err
	}
	return found, nil
}

// explainRemote rewords what was written with nodes in mind.
func explainRemote(err error) error {
	if errors.Is(err, errForbidden) {
		return errors.New("a registry that is on this host, or has no HTTPS, must be in mirrors.registries")
	}
	return err
}
