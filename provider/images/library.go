// Package images keeps copies of the image archives that every node is to have.
package images

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const (
	dir     = "images"
	pattern = "loaded-*.image.tar"
	// Files matches the copies, from the state directory.
	Files = dir + "/" + pattern
)

// Image is a kept archive. It is stored.
type Image struct {
	File string   `json:"file"`
	Tags []string `json:"tags,omitempty"`
}

// Covers reports whether loading the image leaves no tag of an earlier one in use.
func (i Image) Covers(earlier Image) bool {
	return len(earlier.Tags) > 0 && !slices.ContainsFunc(earlier.Tags, func(tag string) bool { return !slices.Contains(i.Tags, tag) })
}

// Tags returns the names under which an archive is imported, and refuses one that would be of no use.
func Tags(archive string) ([]string, error) {
	file, err := os.Open(archive)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tags, err := readTags(file)
	if err != nil {
		return nil, fmt.Errorf("%s is not an uncompressed image archive, as 'docker save' writes: %w", archive, err)
	}
	if len(tags) == 0 {
		return nil, fmt.Errorf("%s names no image, so no pod could use it; save it by name, as in 'docker save -o FILE app:1.0'", archive)
	}
	return tags, nil
}

// Library is the state directory that has the copies.
type Library string

// Path locates a copy.
func (l Library) Path(file string) string { return filepath.Join(string(l), dir, file) }

// Keep copies an archive, and returns the copy's name.
func (l Library) Keep(archive string) (file string, err error) {
	source, err := os.Open(archive)
	if err != nil {
		return "", err
	}
	defer source.Close()
	if err := os.MkdirAll(l.Path(""), 0o700); err != nil {
		return "", err
	}
	kept, err := os.CreateTemp(l.Path(""), pattern)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(kept, source)
	if err := errors.Join(err, kept.Sync(), kept.Close()); err != nil {
		return "", errors.Join(fmt.Errorf("keeping a copy of the archive: %w", err), os.Remove(kept.Name()))
	}
	return filepath.Base(kept.Name()), nil
}

// Sweep removes every copy but those of the given images.
func (l Library) Sweep(kept []Image) (err error) {
	files, _ := fs.Glob(os.DirFS(l.Path("")), pattern)
	for _, file := range files {
		if Index(kept, file) < 0 {
			err = errors.Join(err, os.Remove(l.Path(file)))
		}
	}
	return err
}

// Index is -1 if no image has this file.
func Index(all []Image, file string) int {
	return slices.IndexFunc(all, func(image Image) bool { return image.File == file })
}
