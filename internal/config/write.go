package config

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"gopkg.in/yaml.v2"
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

// YAML returns the configuration as a file would hold it, with join tokens and the passwords in URLs hidden.
func (c *Config) YAML() ([]byte, error) {
	data, err := yaml.Marshal(c)
	return []byte(hideSecrets(string(data))), err
}
