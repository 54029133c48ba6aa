package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"strings"
	"time"

	"github.com/distribution/reference"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// ErrBadArchive means that the input is at fault, rather than the disk.
var ErrBadArchive = errors.New("not a usable image archive")

func badArchive(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrBadArchive, fmt.Sprintf(format, args...))
}

// Import keeps all the named images of a Docker or OCI archive, or none. It replaces images of the same names.
func (l *Local) Import(ctx context.Context, archive io.Reader) ([]Image, error) {
	files := newUnpacked(l)
	defer l.tidy()
	defer files.discard()
	if err := files.unpack(cancellable{ctx, archive}); err != nil {
		return nil, err
	}
	added, err := files.images()
	if err != nil {
		return nil, err
	}
	err = l.change(func(images catalog) error {
		for _, image := range added {
			for id := range image.Blobs {
				if err := files.byDigest[id].keep(); err != nil {
					return err
				}
			}
		}
		maps.Copy(images, added)
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	return added.list(), nil
}

type cancellable struct {
	ctx    context.Context
	source io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.source.Read(p)
}

// images finds the named images, and checks that each is whole.
func (u *unpacked) images() (catalog, error) {
	if u.file(ocispec.ImageIndexFile) == nil && u.file(dockerIndexFile) == nil {
		return nil, badArchive(`it has no %s or %s, so it is cut short or was not written by "docker save"`, dockerIndexFile, ocispec.ImageIndexFile)
	}
	roots, err := u.ociRoots()
	if err != nil {
		return nil, err
	}
	if err := u.addDockerRoots(roots); err != nil {
		return nil, err
	}
	if len(roots) == 0 {
		return nil, badArchive(`no image in it has a name; save it by name, as in "docker save -o FILE app:1.0"`)
	}
	images := catalog{}
	for name, entry := range roots {
		var blobs sizes
		root, err := openManifest(u.open, entry.Digest)
		if err == nil {
			blobs, err = root.contents(u.open)
		}
		if errors.Is(err, errMissing) || errors.Is(err, errBadManifest) {
			return nil, badArchive("%s: %v", name, err)
		} else if err != nil {
			return nil, err
		}
		images[name] = record{Root: root.self, Blobs: blobs, Added: time.Now().UTC()}
	}
	return images, nil
}

// ociRoots returns the manifests that index.json names.
func (u *unpacked) ociRoots() (map[string]descriptor, error) {
	roots := map[string]descriptor{}
	if u.file(ocispec.ImageIndexFile) == nil {
		return roots, nil
	}
	var index ocispec.Index
	if err := u.decode(ocispec.ImageIndexFile, &index); err != nil {
		return nil, err
	}
	for _, entry := range index.Manifests {
		name, err := reference.ParseDockerRef(annotatedName(entry.Annotations))
		if err != nil {
			continue
		}
		// A name may be listed once for each platform, and VMs have the host's architecture.
		if earlier := roots[name.String()].Platform; earlier == nil || earlier.Architecture != runtime.GOARCH {
			roots[name.String()] = entry
		}
	}
	return roots, nil
}

func annotatedName(annotations map[string]string) string {
	if name := annotations["io.containerd.image.name"]; name != "" {
		return name
	}
	// A single word here, such as "latest", is a tag that lacks its repository.
	if name := annotations[ocispec.AnnotationRefName]; strings.ContainsAny(name, "/:@") {
		return name
	}
	return ""
}
