package registry

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
)

// Cached is an image that the cache holds, in whole or in part.
type Cached struct {
	// Name is such as docker.io/library/busybox:1.37.
	Name string
	// Size counts only what the cache holds, shared layers included.
	Size int64
	Used time.Time
}

// Packages is the Name of the one entry for all files.
const Packages = "(packages)"

// cachedName is the content of a .name file.
type cachedName struct {
	Name string     `json:"name"`
	Root descriptor `json:"root"`
}

func nameFile(name string) string { return stem(digest.FromString(name)) + nameSuffix }

func (d cacheDir) readName(file string) (known cachedName, err error) {
	text, err := os.ReadFile(d.join(file))
	if err != nil {
		return known, err
	}
	if err := json.Unmarshal(text, &known); err != nil {
		return known, err
	}
	return known, known.Root.Digest.Validate()
}

// remember notes what a name stands for. A pull can do without, and a file that is half written reads as none.
func (c *Cache) remember(name string, root descriptor) {
	file := nameFile(name)
	if known, err := c.dir.readName(file); err != nil || known.Root.Digest != root.Digest {
		text, _ := json.Marshal(cachedName{name, root})
		err := c.dir.locked(func() error {
			if err := errors.Join(c.dir.remove(file), c.dir.makeRoom(int64(len(text)))); err != nil {
				return err
			}
			return os.WriteFile(c.dir.join(file), text, 0o600)
		})
		if err != nil {
			logFailure(name, err)
		}
	}
	c.dir.touch(file)
}

// List returns the images in the order of their names. The total counts each layer once, and includes
// those that no name leads to any more.
func (c *Cache) List() (images []Cached, total int64, err error) {
	files, err := c.dir.files()
	if err != nil {
		return nil, 0, err
	}
	held := map[string]int64{}
	for _, file := range files {
		total += file.size
		if file.suffix == blobSuffix || file.suffix == partSuffix {
			held[file.stem] = file.size
		}
	}
	packages := Cached{Name: Packages}
	for _, file := range files {
		if file.suffix != nameSuffix {
			continue
		}
		if known, err := c.dir.readName(file.name); err == nil && strings.Contains(known.Name, "://") {
			packages.Size, packages.Used = packages.Size+held[stem(known.Root.Digest)], file.used
		} else if err == nil {
			blobs := sizes{}
			if c.measure(known.Root.Digest, held, blobs); blobs.total() > 0 {
				images = append(images, Cached{known.Name, blobs.total(), file.used})
			}
		}
	}
	slices.SortFunc(images, func(a, b Cached) int { return strings.Compare(a.Name, b.Name) })
	if packages.Size > 0 {
		images = append(images, packages)
	}
	return images, total, nil
}

// measure adds to found what is held of a manifest and of all that it leads to.
func (c *Cache) measure(id digest.Digest, held map[string]int64, found sizes) {
	if _, seen := found[id]; seen || held[stem(id)] == 0 {
		return
	}
	found[id] = held[stem(id)]
	m, _ := openManifest(c.dir.open, id)
	for _, child := range m.Manifests {
		c.measure(child.Digest, held, found)
	}
	for _, blob := range append(m.Layers, m.Config) {
		found[blob.Digest] = held[stem(blob.Digest)]
	}
}

// Clear removes all but the downloads that are under way. A node that is reading a blob still gets all of it.
func (c *Cache) Clear() (freed int64, err error) {
	if files, err := c.dir.files(); len(files) == 0 {
		return 0, err
	}
	err = c.dir.locked(func() error {
		files, failed := c.dir.files()
		for _, file := range files {
			if file.isDownload() && c.dir.isClaimed(file.stem) {
				continue
			}
			if err := c.dir.remove(file.name); err != nil {
				failed = errors.Join(failed, err)
			} else {
				freed += file.size
			}
		}
		return failed
	})
	return freed, err
}
