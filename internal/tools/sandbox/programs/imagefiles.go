package programs

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"multipass-autoscaler/internal/driver/registry"
)

const (
	maxLinks = 40
	// maxImageBytes limits the layers that are read of one image, before and after they are decompressed.
	maxImageBytes = 2 << 30
)

var errNoFile = errors.New("no such file")

// imageFiles is an image's file system. It downloads a layer only when those above it leave a question open.
type imageFiles struct {
	image *registry.Remote
	// scratch is a directory for the layers.
	scratch string
	layers  map[int]*layer
	room    int64
}

func newImageFiles(image *registry.Remote, scratch string) *imageFiles {
	return &imageFiles{image, scratch, map[int]*layer{}, maxImageBytes}
}

func (f *imageFiles) close() {
	for _, layer := range f.layers {
		layer.archive.Close()
	}
}

// open follows links as a container would.
func (f *imageFiles) open(ctx context.Context, name string) (io.Reader, error) {
	dir, rest, top := "/", strings.Split(name, "/"), len(f.image.Layers)-1
	for links := 0; len(rest) > 0; {
		next := path.Join(dir, rest[0])
		rest = rest[1:]
		if next == "/" {
			dir = next
			continue
		}
		found, level, err := f.find(ctx, next, top)
		if err != nil {
			return nil, err
		}
		switch header := found.header; {
		case header.Typeflag == tar.TypeDir:
			dir = next
		case header.Typeflag == tar.TypeReg && len(rest) == 0:
			return f.layers[level].content(found.position)
		case header.Typeflag != tar.TypeSymlink && header.Typeflag != tar.TypeLink:
			return nil, errNoFile
		case links == maxLinks:
			return nil, fmt.Errorf("%s leads through more than %d links", name, maxLinks)
		default:
			links++
			rest = slices.Concat(strings.Split(header.Linkname, "/"), rest)
			if header.Typeflag == tar.TypeLink {
				// A hard link keeps its content, whatever later layers do to its target.
				dir, top = "/", level
			} else if path.IsAbs(header.Linkname) {
				dir = "/"
			}
		}
	}
	return nil, errNoFile
}

// find returns what the layers up to top have at a path that leads through no link.
func (f *imageFiles) find(ctx context.Context, name string, top int) (member, int, error) {
	for level := top; level >= 0; level-- {
		layer, err := f.layer(ctx, level)
		if err != nil {
			return member{}, 0, err
		}
		found, hidesLower, err := layer.find(ctx, name)
		if err != nil || found.header != nil {
			return found, level, err
		}
		if hidesLower {
			break
		}
	}
	return member{}, 0, errNoFile
}

func (f *imageFiles) layer(ctx context.Context, level int) (*layer, error) {
	if known, ok := f.layers[level]; ok {
		return known, nil
	}
	described := f.image.Layers[level]
	if described.Size > f.room {
		return nil, errTooLarge
	}
	blob, err := f.image.OpenLayer(ctx, described)
	if err != nil {
		return nil, err
	}
	defer blob.Close()
	downloaded, err := downloadLayer(blob, f.scratch, f.room)
	if err != nil {
		return nil, fmt.Errorf("layer %s: %w", described.Digest, err)
	}
	f.layers[level] = downloaded
	f.room -= max(downloaded.size, described.Size)
	return downloaded, nil
}
