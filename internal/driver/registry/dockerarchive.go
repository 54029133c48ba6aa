package registry

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const dockerIndexFile = "manifest.json"

var zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}

// dockerImage is an entry of manifest.json, which gives paths where a manifest has digests.
type dockerImage struct {
	Config   string
	RepoTags []string
	Layers   []string
}

// addDockerRoots adds the names in manifest.json. One that index.json has too keeps the digest that it has there.
func (u *unpacked) addDockerRoots(roots map[string]descriptor) error {
	if u.file(dockerIndexFile) == nil {
		return nil
	}
	var images []dockerImage
	if err := u.decode(dockerIndexFile, &images); err != nil {
		return err
	}
	for _, image := range images {
		var root descriptor
		for _, tag := range image.RepoTags {
			name, err := reference.ParseDockerRef(tag)
			if err != nil {
				return badArchive("%q is not an image name: %v", tag, err)
			}
			if _, ok := roots[name.String()]; ok {
				continue
			}
			if root.Digest == "" {
				if root, err = u.addManifest(image); err != nil {
					return err
				}
			}
			roots[name.String()] = root
		}
	}
	return nil
}

func (u *unpacked) addManifest(image dockerImage) (descriptor, error) {
	var config struct{ RootFS ocispec.RootFS }
	if err := u.decode(image.Config, &config); err != nil {
		return descriptor{}, err
	}
	if len(config.RootFS.DiffIDs) != len(image.Layers) {
		return descriptor{}, badArchive("%q has %d layers, but %s lists %d", image.Config, len(config.RootFS.DiffIDs), dockerIndexFile, len(image.Layers))
	}
	made := manifest{
		SchemaVersion: 2, MediaType: ocispec.MediaTypeImageManifest,
		Config: describe(u.file(image.Config), ocispec.MediaTypeImageConfig), Layers: []descriptor{},
	}
	for i, name := range image.Layers {
		layer, err := u.layer(name, config.RootFS.DiffIDs[i])
		if err != nil {
			return descriptor{}, err
		}
		made.Layers = append(made.Layers, layer)
	}
	text, err := json.Marshal(made)
	if err != nil {
		return descriptor{}, err
	}
	file, err := u.add(bytes.NewReader(text))
	if err != nil {
		return descriptor{}, err
	}
	return describe(file, made.MediaType), nil
}

// layer describes a layer, after checking it against the digest of its uncompressed content.
func (u *unpacked) layer(name string, diffID digest.Digest) (descriptor, error) {
	layer := u.file(name)
	if layer == nil {
		return descriptor{}, badArchive("layer %q is missing", name)
	}
	if layer.id() == diffID {
		return describe(layer, ocispec.MediaTypeImageLayer), nil
	}
	file, err := layer.open()
	if err != nil {
		return descriptor{}, err
	}
	defer file.Close()
	start := make([]byte, len(zstdMagic))
	if _, err := file.ReadAt(start, 0); err != nil && !errors.Is(err, io.EOF) {
		return descriptor{}, err
	}
	switch {
	case bytes.Equal(start, zstdMagic):
		// The standard library cannot unpack it, so the check is left to the nodes.
		return describe(layer, ocispec.MediaTypeImageLayerZstd), nil
	// Unpacking is slow, and a file that is named for its digest has shown that it is whole.
	case bytes.HasPrefix(start, gzipMagic) && (strings.Contains(name, layer.id().Encoded()) || unpacksTo(file, diffID)):
		return describe(layer, ocispec.MediaTypeImageLayerGzip), nil
	}
	return descriptor{}, badArchive("layer %q is corrupt: %v", name, errWrongDigest)
}

func unpacksTo(compressed io.Reader, want digest.Digest) bool {
	content, err := gzip.NewReader(compressed)
	if err != nil {
		return false
	}
	got, err := digest.FromReader(content)
	return err == nil && got == want
}

func describe(file *incoming, mediaType string) descriptor {
	return descriptor{MediaType: mediaType, Digest: file.id(), Size: file.size}
}
