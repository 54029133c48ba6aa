package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"multipass-autoscaler/internal/base/statedir"
)

// AppliedFile holds the configuration that a state directory's provider last ran with.
const AppliedFile = "applied-config.json"

// Applied is the content of AppliedFile.
type Applied struct {
	Cluster string `json:"cluster"`
	// File and Text are empty for the defaults.
	File string `json:"file,omitempty"`
	Text []byte `json:"text"`
}

// SaveApplied writes AppliedFile, which only its owner can read.
func (c *Config) SaveApplied(stateDir string) error {
	data, err := json.Marshal(Applied{c.Cluster, c.Source.File, c.Source.Text})
	if err != nil {
		return err
	}
	return statedir.WriteFile(filepath.Join(stateDir, AppliedFile), data)
}

// ReadApplied reads AppliedFile.
func ReadApplied(stateDir string) (*Applied, error) {
	path := filepath.Join(stateDir, AppliedFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var applied Applied
	if json.Unmarshal(data, &applied) != nil || applied.Cluster == "" {
		return nil, fmt.Errorf("%s is damaged; remove it, and name the config with --config", path)
	}
	return &applied, nil
}
