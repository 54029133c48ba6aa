package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"

	yaml "go.yaml.in/yaml/v3"

	"multipass-autoscaler/internal/base/bounded"
	"multipass-autoscaler/internal/base/secret"
	"multipass-autoscaler/internal/base/yamlfile"
)

// Source is where a configuration came from. It is zero for the defaults.
type Source struct {
	// File is absolute, and need not hold Text any more.
	File string
	Text []byte
	// Lines holds the line of each key that the text sets.
	Lines   map[string]int
	Secrets secret.Set
}

// Sets reports whether the file has a key.
func (s Source) Sets(key string) bool {
	_, set := s.Lines[key]
	return set
}

// Load reads the file at path.
func Load(path string) (*Config, error) {
	data, err := readLimited(path)
	if errors.Is(err, bounded.ErrTooLarge) {
		return nil, fmt.Errorf("%s: %w", path, errFileTooLarge)
	} else if err != nil {
		return nil, fmt.Errorf("read the config: %w; check --config, or write a file with `multipass-autoscaler config init`", err)
	}
	return ParseFile(path, data)
}

var errFileTooLarge = fmt.Errorf("the file is larger than the limit of %s; check that it is the right one", MaxFileSize)

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return bounded.ReadAll(file, int64(MaxFileSize))
}

// ParseFile reads what the file at path holds, or once held.
func ParseFile(path string, data []byte) (*Config, error) {
	cfg, err := Parse(data, filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if path != "" {
		cfg.Source.File, err = filepath.Abs(path)
	}
	return cfg, err
}

// Parse reads a file's content, resolving relative paths against dir. Its error lists every problem.
func Parse(data []byte, dir string) (*Config, error) {
	root, err := parseDocument(data)
	if err != nil {
		return nil, err
	}
	if err := refuseAncestor(root); err != nil {
		return nil, err
	}
	return fromDocument(root, data, dir)
}

func fromDocument(root *yaml.Node, data []byte, dir string) (*Config, error) {
	cfg, p := Default(), newProblems()
	cfg.NodeGroups[0].Image = ""
	p.secrets = secretsOf(root)
	p.decode("", root, reflect.ValueOf(cfg).Elem())
	cfg.Source = Source{Text: data, Lines: p.lines, Secrets: p.secrets}
	p.complete(cfg, dir)
	p.check(cfg)
	if err := p.err(); err != nil {
		return nil, err
	}
	cfg.splitZones()
	cfg.hoistBudget()
	return cfg, nil
}

// parseDocument returns the root of the one document in data, which is null if there is none.
func parseDocument(data []byte) (*yaml.Node, error) {
	if Size(len(data)) > MaxFileSize {
		return nil, errFileTooLarge
	}
	switch documents, err := yamlfile.Parse(data); {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}, nil
	case len(documents) > 1:
		return nil, fmt.Errorf("line %d: a second YAML document starts; remove the --- above it", documents[1].Line)
	default:
		return documents[0], nil
	}
}
