//go:build linux

// Package registry makes container images of uncompressed layers, and serves them as a mirror of any registry.
package registry

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	manifestType = "application/vnd.oci.image.manifest.v1+json"
	layerType    = "application/vnd.oci.image.layer.v1.tar"
)

// Image is a stack of layers, lowest first, and what runs in it.
type Image struct {
	Layers     []string
	Entrypoint []string
	Cmd        []string
}

type descriptor struct {
	MediaType   string            `json:"mediaType"`
	Digest      string            `json:"digest"`
	Size        int64             `json:"size"`
	Annotations map[string]string `json:"annotations,omitempty"`
	path        string
}

// stored is an image whose every part is a file.
type stored struct {
	manifest descriptor
	blobs    []descriptor
}

// store writes an image's config and manifest into a directory.
func store(dir string, image Image) (stored, error) {
	var layers []descriptor
	var digests []string
	for _, name := range image.Layers {
		layer, err := describeLayer(name)
		if err != nil {
			return stored{}, err
		}
		layers, digests = append(layers, layer), append(digests, layer.Digest)
	}
	config, err := writeJSON(dir, "application/vnd.oci.image.config.v1+json", map[string]any{
		"architecture": runtime.GOARCH, "os": "linux",
		"rootfs": map[string]any{"type": "layers", "diff_ids": digests},
		"config": map[string]any{
			"Entrypoint": image.Entrypoint, "Cmd": image.Cmd,
			"Env": []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
		},
	})
	if err != nil {
		return stored{}, err
	}
	manifest, err := writeJSON(dir, manifestType, map[string]any{
		"schemaVersion": 2, "mediaType": manifestType, "config": config, "layers": layers,
	})
	return stored{manifest, append(layers, config, manifest)}, err
}

// describeLayer reads NAME.tar's size, and its digest from NAME.sha256.
func describeLayer(name string) (descriptor, error) {
	digest, digestErr := os.ReadFile(name + ".sha256")
	file, fileErr := os.Stat(name + ".tar")
	if err := errors.Join(digestErr, fileErr); err != nil {
		return descriptor{}, err
	}
	return descriptor{
		MediaType: layerType, Digest: "sha256:" + string(digest), Size: file.Size(), path: name + ".tar",
	}, nil
}

func writeJSON(dir, mediaType string, value any) (descriptor, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return descriptor{}, err
	}
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(text))
	path := filepath.Join(dir, digest)
	return descriptor{MediaType: mediaType, Digest: digest, Size: int64(len(text)), path: path}, os.WriteFile(path, text, 0o644)
}

// ProgramLayer writes a layer that holds one program at a path, and returns the layer's name.
func (r *Registry) ProgramLayer(path, program string) (string, error) {
	file, err := os.CreateTemp(r.dir, "*.tar")
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	layer := tar.NewWriter(io.MultiWriter(file, hash))
	name := strings.TrimSuffix(file.Name(), ".tar")
	return name, errors.Join(
		addFile(layer, strings.TrimPrefix(path, "/"), program), layer.Close(), file.Close(),
		os.WriteFile(name+".sha256", fmt.Appendf(nil, "%x", hash.Sum(nil)), 0o644),
	)
}

// WriteArchive writes an image in the OCI layout, as "docker save" does.
func (r *Registry) WriteArchive(w io.Writer, reference string, image Image) error {
	parts, err := store(r.dir, image)
	if err != nil {
		return err
	}
	parts.manifest.Annotations = map[string]string{"io.containerd.image.name": reference}
	index, indexErr := writeJSON(r.dir, "", map[string]any{"schemaVersion": 2, "manifests": []descriptor{parts.manifest}})
	layout, layoutErr := writeJSON(r.dir, "", map[string]string{"imageLayoutVersion": "1.0.0"})
	archive := tar.NewWriter(w)
	err = errors.Join(indexErr, layoutErr, addFile(archive, "oci-layout", layout.path), addFile(archive, "index.json", index.path))
	for _, blob := range parts.blobs {
		err = errors.Join(err, addFile(archive, "blobs/"+strings.Replace(blob.Digest, ":", "/", 1), blob.path))
	}
	return errors.Join(err, archive.Close())
}

func addFile(archive *tar.Writer, name, source string) error {
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err = archive.Write(content)
	return err
}
