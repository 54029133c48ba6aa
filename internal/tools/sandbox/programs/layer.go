package programs

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"

	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
)

var errTooLarge = fmt.Errorf("it is larger than %d GiB", maxImageBytes>>30)

// layer is a verified tar archive in a file that has no name, so that not even a kill leaves it behind.
type layer struct {
	archive *os.File
	size    int64
}

// member is a file of a layer. The zero value is none.
type member struct {
	header   *tar.Header
	position int
}

func downloadLayer(blob io.Reader, dir string, limit int64) (*layer, error) {
	archive, err := decompress(blob)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, ".layer-")
	if err != nil {
		return nil, err
	}
	os.Remove(file.Name())
	// This reads the blob to its end, which is where its digest is checked.
	size, err := io.Copy(file, io.LimitReader(archive, limit+1))
	if size > limit {
		err = errTooLarge
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return &layer{file, size}, nil
}

// decompress goes by the content, since Docker and OCI name the same formats differently.
func decompress(blob io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(blob, 64<<10)
	magic, err := buffered.Peek(len(zstdMagic))
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(string(magic), gzipMagic):
		return gzip.NewReader(buffered)
	case string(magic) == zstdMagic:
		return nil, errors.New("it is compressed with zstd, and only gzip can be read")
	}
	return buffered, nil
}

func (l *layer) members() *tar.Reader {
	return tar.NewReader(io.NewSectionReader(l.archive, 0, l.size))
}

// find also reports whether the layer deletes what lower ones have at that path.
func (l *layer) find(ctx context.Context, name string) (found member, hidesLower bool, err error) {
	members := l.members()
	for position := 0; ctx.Err() == nil; position++ {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return found, hidesLower, nil
		} else if err != nil {
			return member{}, false, err
		}
		own := path.Join("/", header.Name)
		if own == name {
			found = member{header, position}
		} else if found.header == nil && isBelow(own, name) {
			// An archive may leave out a file's directories.
			found.header = &tar.Header{Typeflag: tar.TypeDir}
		}
		hidesLower = hidesLower || hides(own, name)
	}
	return member{}, false, context.Cause(ctx)
}

// hides reports whether a member is a whiteout of a path, or of a directory above it.
func hides(own, name string) bool {
	dir, base := path.Split(own)
	if base == opaqueMarker {
		return strings.HasPrefix(name, dir)
	}
	deleted, ok := strings.CutPrefix(base, whiteoutPrefix)
	return ok && (name == dir+deleted || isBelow(name, dir+deleted))
}

func isBelow(name, dir string) bool { return strings.HasPrefix(name, dir+"/") }

func (l *layer) content(position int) (io.Reader, error) {
	members := l.members()
	for range position + 1 {
		header, err := members.Next()
		if err != nil {
			return nil, err
		}
		// A sparse file can be larger than its archive.
		if header.Size > maxImageBytes {
			return nil, errTooLarge
		}
	}
	return members, nil
}
