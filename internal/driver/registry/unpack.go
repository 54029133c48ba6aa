package registry

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/opencontainers/go-digest"
)

const maxLinks = 8

var gzipMagic = []byte{0x1f, 0x8b}

// unpacked holds an archive's files, since what they are for is often told only at its end.
// Their paths are mere keys, and never reach the file system.
type unpacked struct {
	local    *Local
	byPath   map[string]*incoming
	byDigest map[digest.Digest]*incoming
	links    map[string]string
}

func newUnpacked(local *Local) *unpacked {
	return &unpacked{local, map[string]*incoming{}, map[digest.Digest]*incoming{}, map[string]string{}}
}

func (u *unpacked) unpack(source io.Reader) error {
	stream, err := decompressed(source)
	if err != nil {
		return blameArchive(err)
	}
	entries := tar.NewReader(stream)
	for first := true; ; first = false {
		entry, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			// gzip's checksum comes last, and so does the failure of a program that writes to a pipe.
			_, err = io.Copy(io.Discard, stream)
			return blameArchive(err)
		case first && (errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF)):
			return badArchive("it is not a tar file, plain or compressed with gzip")
		case err == nil:
			err = u.addEntry(entry, entries)
		}
		if err != nil {
			return blameArchive(err)
		}
	}
}

func decompressed(source io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(source)
	start, err := buffered.Peek(len(gzipMagic))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(start) == 0:
		return nil, badArchive("it is empty")
	case bytes.Equal(start, gzipMagic):
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

// blameArchive leaves the errors of the disk and of the source as they are.
func blameArchive(err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return badArchive("it is cut short")
	case errors.Is(err, tar.ErrHeader) || isBadGzip(err):
		return badArchive("it is corrupt: %v", err)
	}
	return err
}

func isBadGzip(err error) bool {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	return corrupt || errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum)
}

func (u *unpacked) addEntry(entry *tar.Header, content io.Reader) error {
	name := path.Clean(entry.Name)
	switch entry.Typeflag {
	case tar.TypeSymlink:
		u.links[name] = path.Join(path.Dir(name), entry.Linkname)
	case tar.TypeLink:
		u.links[name] = path.Clean(entry.Linkname)
	case tar.TypeReg:
		file, err := u.add(content)
		if err != nil {
			return err
		}
		u.byPath[name] = file
		if sum, ok := strings.CutPrefix(name, "blobs/sha256/"); ok && sum != file.id().Encoded() {
			return badArchive("%q is corrupt: %v", name, errWrongDigest)
		}
	}
	return nil
}

func (u *unpacked) add(content io.Reader) (*incoming, error) {
	file := u.local.newIncoming()
	if _, err := file.ReadFrom(content); err != nil {
		file.discard()
		return nil, err
	}
	if twin := u.byDigest[file.id()]; twin != nil {
		file.discard()
		return twin, nil
	}
	u.byDigest[file.id()] = file
	return file, nil
}

func (u *unpacked) discard() {
	for _, file := range u.byDigest {
		file.discard()
	}
}

// file returns nil if the path leads to no file.
func (u *unpacked) file(name string) *incoming {
	name = path.Clean(name)
	for range maxLinks {
		if target, ok := u.links[name]; ok {
			name = target
		}
	}
	return u.byPath[name]
}

func (u *unpacked) open(id digest.Digest) (blobFile, error) {
	if file := u.byDigest[id]; file != nil {
		return file.open()
	}
	return blobFile{}, fs.ErrNotExist
}

func (u *unpacked) decode(name string, value any) error {
	entry := u.file(name)
	if entry == nil {
		return badArchive("%q is missing", name)
	}
	if entry.size > maxManifestBytes {
		return badArchive("%q is larger than %d MiB", name, maxManifestBytes>>20)
	}
	file, err := entry.open()
	if err != nil {
		return err
	}
	defer file.Close()
	if err := json.NewDecoder(file).Decode(value); err != nil {
		return badArchive("%q is corrupt: %v", name, err)
	}
	return nil
}
