package images

import (
	"archive/tar"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"

	"github.com/distribution/reference"
)

const maxIndexBytes = 4 << 20

// readTags checks a Docker or OCI archive, and returns the names under which it is imported.
func readTags(archive io.Reader) ([]string, error) {
	var docker []struct{ RepoTags []string }
	var oci struct {
		Manifests []struct{ Annotations map[string]string }
	}
	verdict := errors.New("it has no manifest.json or index.json")
	for entries := tar.NewReader(archive); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if index := map[string]any{"manifest.json": &docker, "index.json": &oci}[path.Clean(entry.Name)]; index != nil {
			verdict = json.NewDecoder(io.LimitReader(entries, maxIndexBytes)).Decode(index)
			if verdict != nil {
				return nil, verdict
			}
		}
	}
	var tags []string
	for _, manifest := range docker {
		tags = append(tags, manifest.RepoTags...)
	}
	if len(tags) == 0 {
		for _, manifest := range oci.Manifests {
			tags = append(tags, cmp.Or(manifest.Annotations["io.containerd.image.name"], manifest.Annotations["org.opencontainers.image.ref.name"]))
		}
	}
	return fullTags(tags), verdict
}

// fullTags spells app:1 and docker.io/library/app:1 alike.
func fullTags(tags []string) (full []string) {
	for _, tag := range tags {
		if name, err := reference.ParseDockerRef(tag); err == nil {
			full = append(full, name.String())
		}
	}
	slices.Sort(full)
	return slices.Compact(full)
}
