package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
)

// DefaultFile is read from the working directory when no file is named.
const DefaultFile = "multipass-autoscaler.yaml"

// Load reads the file at path. An empty path means DefaultFile if it exists, and Default otherwise.
func Load(path string) (*Config, error) {
	name := cmp.Or(path, DefaultFile)
	data, err := readLimited(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && path == "":
		return Default(), nil
	case err != nil:
		return nil, fmt.Errorf("read the config: %w; check --config, or write a file with `multipass-autoscaler config init`", err)
	}
	cfg, err := Parse(data, filepath.Dir(name))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return cfg, nil
}

// readLimited reads just enough of an oversized file for Parse to refuse it.
func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(MaxFileSize)+1))
}

// Parse reads a file's content, resolving relative paths against dir. Its error lists every problem.
func Parse(data []byte, dir string) (*Config, error) {
	if Size(len(data)) > MaxFileSize {
		return nil, fmt.Errorf("the file is larger than the limit of %s; check that it is the right one", MaxFileSize)
	}
	root, err := parseDocument(data)
	if err != nil {
		return nil, err
	}
	cfg, p := Default(), newProblems()
	cfg.NodeGroups[0].Image = ""
	p.decode("", root, reflect.ValueOf(cfg).Elem())
	p.complete(cfg, dir)
	p.check(cfg)
	if err := p.err(); err != nil {
		return nil, err
	}
	return cfg, nil
}
