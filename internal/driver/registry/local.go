package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"

	"multipass-autoscaler/internal/base/statedir"
)

const (
	localDir    = "images"
	catalogFile = "catalog.json"

	blobPattern        = "sha256-*" + blobSuffix
	partPattern        = "incoming-*" + partSuffix
	catalogTempPattern = "." + catalogFile + "-*"
)

// ErrUnknownImage means that no local image has a name.
var ErrUnknownImage = errors.New("no such image")

// Image is one name of a local image.
type Image struct {
	Name, Digest string
	Size         int64
	Added        time.Time
	Pushed       bool
}

// Local keeps a cluster's own images until they are removed. Only one process may have it open.
type Local struct {
	dir string
	// changing is held through a change and its waits for the disk, which readers need not sit out.
	changing sync.Mutex

	mu sync.Mutex
	// images is replaced, never modified.
	images  catalog
	leases  map[lease]time.Time
	uploads map[string]*upload
}

// catalog holds the images by name.
type catalog map[string]record

type record struct {
	Root   descriptor `json:"root"`
	Blobs  sizes      `json:"blobs"`
	Added  time.Time  `json:"added"`
	Pushed bool       `json:"pushed,omitempty"`
}

func (r record) has(id digest.Digest) bool {
	_, ok := r.Blobs[id]
	return ok
}

func (c catalog) image(name string) Image {
	r := c[name]
	return Image{Name: name, Digest: r.Root.Digest.String(), Size: r.Blobs.total(), Added: r.Added, Pushed: r.Pushed}
}

func (c catalog) list() (images []Image) {
	for _, name := range slices.Sorted(maps.Keys(c)) {
		images = append(images, c.image(name))
	}
	return images
}

// Files returns patterns, relative to the state directory, that match every file that Local writes.
func Files() (patterns []string) {
	for _, pattern := range []string{catalogFile, catalogTempPattern, blobPattern, partPattern} {
		patterns = append(patterns, path.Join(localDir, pattern))
	}
	return patterns
}

// OpenLocal reads which images a cluster has, and removes what an interrupted import or push has left.
func OpenLocal(stateDir string) (*Local, error) {
	l := &Local{dir: filepath.Join(stateDir, localDir), leases: map[lease]time.Time{}, uploads: map[string]*upload{}}
	file := filepath.Join(l.dir, catalogFile)
	text, err := os.ReadFile(file)
	if err == nil {
		if err := json.Unmarshal(text, &l.images); err != nil {
			return nil, fmt.Errorf("%s is damaged: %w; remove it and load your images again", file, err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l.removeMatches(partPattern, nil)
	l.removeMatches(catalogTempPattern, nil)
	l.collect()
	return l, nil
}

// List returns the images in the order of their names.
func (l *Local) List() []Image { return l.snapshot().list() }

// Remove forgets a name, which may be as short as app:1, and frees the blobs that nothing else uses.
func (l *Local) Remove(name string) (Image, error) {
	full, err := reference.ParseDockerRef(name)
	if err != nil {
		return Image{}, fmt.Errorf("%w: %q: %w", ErrUnknownImage, name, err)
	}
	var removed Image
	err = l.change(func(images catalog) error {
		if _, ok := images[full.String()]; !ok {
			return fmt.Errorf("%w: %s", ErrUnknownImage, full)
		}
		removed = images.image(full.String())
		delete(images, full.String())
		return nil
	})
	return removed, err
}

// change saves an edit of the catalog, or nothing. Blobs reach the disk before the catalog that names
// them, and leave it after the one that does not.
func (l *Local) change(edit func(catalog) error) error {
	l.changing.Lock()
	defer l.changing.Unlock()
	defer l.collect()
	images := catalog{}
	maps.Copy(images, l.snapshot())
	if err := edit(images); err != nil {
		return err
	}
	text, err := json.Marshal(images)
	if err != nil {
		return err
	}
	syncDir(l.dir)
	if err := statedir.WriteFile(filepath.Join(l.dir, catalogFile), text); err != nil {
		return err
	}
	syncDir(l.dir)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.images = images
	return nil
}

// syncDir makes renames durable where the system can: Windows cannot.
func syncDir(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		dir.Close()
	}
}

func (l *Local) snapshot() catalog {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.images
}

func (l *Local) tagged(name string) (descriptor, bool) {
	image, ok := l.snapshot()[name]
	return image.Root, ok
}

func (l *Local) open(id digest.Digest) (blobFile, error) {
	return openFile(l.dir, stem(id)+blobSuffix, id)
}
