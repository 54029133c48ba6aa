package registry

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// maxManifestBytes is the size up to which the OCI specification expects a manifest to be accepted.
const maxManifestBytes = 4 << 20

var (
	errMissing       = errors.New("is missing")
	errBadManifest   = errors.New("not an image manifest")
	errManifestLarge = fmt.Errorf("%w: it is larger than %d MiB", errBadManifest, maxManifestBytes>>20)
)

// manifest is an image's manifest or an index of such, in Docker's format or OCI's.
type manifest struct {
	SchemaVersion int          `json:"schemaVersion"`
	MediaType     string       `json:"mediaType"`
	Config        descriptor   `json:"config"`
	Layers        []descriptor `json:"layers"`
	Manifests     []descriptor `json:"manifests,omitempty"`

	self descriptor
	text []byte
}

func parseManifest(text []byte, id digest.Digest) (manifest, error) {
	m := manifest{text: text}
	if err := json.Unmarshal(text, &m); err != nil {
		return manifest{}, fmt.Errorf("%s is %w: %w", id, errBadManifest, err)
	}
	if m.SchemaVersion != 2 || (m.Config.Digest == "" && len(m.Manifests) == 0) {
		return manifest{}, fmt.Errorf("%s is %w of version 2", id, errBadManifest)
	}
	// Only OCI's formats may leave out their type.
	implied := ocispec.MediaTypeImageManifest
	if len(m.Manifests) > 0 {
		implied = ocispec.MediaTypeImageIndex
	}
	m.self = descriptor{MediaType: cmp.Or(m.MediaType, implied), Digest: id, Size: int64(len(text))}
	return m, nil
}

// readManifest closes the blob.
func readManifest(blob body) (manifest, error) {
	defer blob.Close()
	if blob.self.Size > maxManifestBytes {
		return manifest{}, fmt.Errorf("%s is %w", blob.self.Digest, errManifestLarge)
	}
	text, err := io.ReadAll(blob)
	if err != nil {
		return manifest{}, err
	}
	return parseManifest(text, blob.self.Digest)
}

// opener opens a blob, or fails with fs.ErrNotExist.
type opener func(digest.Digest) (blobFile, error)

func openManifest(open opener, id digest.Digest) (manifest, error) {
	file, err := open(id)
	if err != nil {
		return manifest{}, explainAbsence("manifest", id, err)
	}
	return readManifest(file.section(everything))
}

func explainAbsence(kind string, id digest.Digest, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s %s %w", kind, id, errMissing)
	}
	return err
}

// sizes holds the size of each of a set of blobs.
type sizes map[digest.Digest]int64

func (s sizes) total() (total int64) {
	for _, size := range s {
		total += size
	}
	return total
}

// contents finds every blob of an image, the manifest included, and fails if a node could not pull it.
func (m manifest) contents(open opener) (sizes, error) {
	if len(m.Manifests) > 0 {
		return m.platformContents(open)
	}
	found := sizes{m.self.Digest: m.self.Size}
	for i, blob := range slices.Concat([]descriptor{m.Config}, m.Layers) {
		kind := "layer"
		if i == 0 {
			kind = "config"
		}
		file, err := open(blob.Digest)
		if errors.Is(err, fs.ErrNotExist) && len(blob.URLs) > 0 {
			continue // Nodes fetch it from there.
		} else if err != nil {
			return nil, explainAbsence(kind, blob.Digest, err)
		}
		file.Close()
		found[blob.Digest] = file.self.Size
	}
	return found, nil
}

// platformContents needs only one whole image, since Docker saves an index with just the platforms that it has.
func (m manifest) platformContents(open opener) (sizes, error) {
	found := sizes{m.self.Digest: m.self.Size}
	runnable := false
	var incomplete error
	for _, entry := range m.Manifests {
		child, err := openManifest(open, entry.Digest)
		if errors.Is(err, errMissing) {
			continue
		} else if err != nil {
			return nil, err
		}
		blobs, err := child.contents(open)
		if errors.Is(err, errMissing) {
			incomplete = cmp.Or(incomplete, err)
			continue
		} else if err != nil {
			return nil, err
		}
		maps.Copy(found, blobs)
		attestation := entry.Platform != nil && entry.Platform.OS == "unknown"
		runnable = runnable || !attestation
	}
	if !runnable {
		return nil, cmp.Or(incomplete, fmt.Errorf("every platform of index %s %w", m.self.Digest, errMissing))
	}
	return found, nil
}
