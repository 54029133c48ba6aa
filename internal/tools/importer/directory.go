package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	configFile   = "multipass-autoscaler.yaml"
	scenarioFile = "scenario.yaml"
	manifestDir  = "manifests"
)

// files holds each file's content, by its path with forward slashes.
type files map[string][]byte

// directory is where the files go.
type directory struct {
	path string
	// made holds the directories that did not exist, deepest first.
	made []string
}

// claimDir finds out before any work whether the files can be written.
func claimDir(path string) (*directory, error) {
	d := &directory{path: path}
	for missing := filepath.Clean(path); !exists(missing) && missing != filepath.Dir(missing); missing = filepath.Dir(missing) {
		d.made = append(d.made, missing)
	}
	if entries, _ := os.ReadDir(path); len(entries) > 0 {
		return nil, fmt.Errorf("%s is not empty, as it holds %s; name a new or empty directory", path, entries[0].Name())
	}
	staging, err := d.stage()
	if err != nil {
		d.abandon()
		return nil, fmt.Errorf("cannot write to %s: %w", path, err)
	}
	return d, os.Remove(staging)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (d *directory) stage() (string, error) {
	if err := os.MkdirAll(d.path, 0o755); err != nil {
		return "", err
	}
	return os.MkdirTemp(d.path, "import-")
}

// abandon leaves a directory into which somebody has put something.
func (d *directory) abandon() {
	for _, path := range d.made {
		_ = os.Remove(path)
	}
}

// write moves the files into place only once all of them are whole.
func (d *directory) write(files files) error {
	staging, err := d.stage()
	if err != nil {
		return err
	}
	for name, content := range files {
		path := filepath.Join(staging, filepath.FromSlash(name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
			return errors.Join(err, os.RemoveAll(staging))
		}
	}
	entries := []string{manifestDir, configFile, scenarioFile}
	for _, name := range entries {
		// A recording cannot be made again, so it is kept too.
		if path := filepath.Join(d.path, name); exists(path) {
			return fmt.Errorf("%s has appeared since the import began, so the result is in %s", path, staging)
		}
	}
	for _, name := range entries {
		if err := os.Rename(filepath.Join(staging, name), filepath.Join(d.path, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.Remove(staging)
}
