package config

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"

	yaml "go.yaml.in/yaml/v3"
	yamlv2 "gopkg.in/yaml.v2"

	"multipass-autoscaler/internal/base/yamlfile"
)

//go:embed starter.yaml
var starter string

// WriteStarter writes a commented file that means the same as no file. It never replaces one.
func WriteStarter(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already; edit it, or name another file", path)
	}
	if err != nil {
		return fmt.Errorf("write the config: %w", err)
	}
	_, err = file.WriteString(starter)
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("write the config: %w", errors.Join(err, os.Remove(path)))
	}
	return nil
}

// YAML returns the configuration as a file would hold it, with its secrets hidden.
func (c *Config) YAML() ([]byte, error) {
	// Version 2 writes YAML 1.1, which is what decides whether a word of cloudInit needs quotes.
	plain, err := yamlv2.Marshal(c)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(plain, &document); err != nil {
		return nil, err
	}
	maskSecrets(&document)
	return yamlfile.Marshal(&document)
}
