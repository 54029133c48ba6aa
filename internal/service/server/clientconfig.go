package server

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"gopkg.in/yaml.v2"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/pki"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver/registry"
)

const (
	cloudConfigFile = "cloud-config.yaml"
	adminConfigFile = "admin-config.yaml"
	portFile        = "port"
)

const clientConfigHeader = "# The provider writes this file when it starts, and removes it when it ends.\n"

// Files names what a server writes beside the provider's files, in slash-separated paths from the
// state directory.
func Files() []string {
	return append(append(pki.Files(), registry.Files()...), cloudConfigFile, adminConfigFile, portFile, config.AppliedFile)
}

// CloudConfigPath is the --cloud-config of an autoscaler on this host. It exists while a server listens.
func CloudConfigPath(stateDir string) string { return filepath.Join(stateDir, cloudConfigFile) }

// CheckCloudConfig refuses a state directory with a file at CloudConfigPath that no server wrote.
// People give that name to their cloud-init files too.
func CheckCloudConfig(stateDir string) error {
	path := CloudConfigPath(stateDir)
	if data, err := os.ReadFile(path); err == nil && !bytes.HasPrefix(data, []byte(clientConfigHeader)) {
		return fmt.Errorf("%s is not the provider's, and would be overwritten: move it, or pass another --state-dir", path)
	}
	return nil
}

// ClientConfig says how to connect, in the format of the autoscaler's --cloud-config.
type ClientConfig struct {
	Address string `yaml:"address"`
	// The paths are empty for plaintext.
	Cert   string `yaml:"cert,omitempty"`
	Key    string `yaml:"key,omitempty"`
	CACert string `yaml:"cacert,omitempty"`
}

// CloudConfig is the content of the file at CloudConfigPath.
func (s *Server) CloudConfig() ClientConfig {
	if s.options.Plaintext {
		return ClientConfig{Address: s.address}
	}
	return s.clientConfig(s.address, pki.Autoscaler)
}

func (s *Server) clientConfig(address string, id pki.Identity) ClientConfig {
	paths := s.certificates.authority.Paths(id)
	return ClientConfig{Address: address, Cert: paths.Cert, Key: paths.Key, CACert: paths.CA}
}

// writeClientConfigs writes the cloud config last, as scripts take it to mean that all is ready.
func (s *Server) writeClientConfigs() error {
	admin := s.clientConfig(s.adminListener.Addr().String(), pki.Admin)
	if err := admin.write(filepath.Join(s.options.StateDir, adminConfigFile)); err != nil {
		return err
	}
	return s.CloudConfig().write(CloudConfigPath(s.options.StateDir))
}

func (s *Server) removeClientConfigs() error {
	var errs []error
	for _, name := range []string{cloudConfigFile, adminConfigFile} {
		if err := os.Remove(filepath.Join(s.options.StateDir, name)); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (c ClientConfig) write(path string) error {
	data, err := yaml.Marshal(c)
	if err != nil {
		return err
	}
	return statedir.WriteFile(path, append([]byte(clientConfigHeader), data...))
}

func readClientConfig(path string) (ClientConfig, error) {
	var c ClientConfig
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, notRunning(filepath.Dir(path))
	}
	if err != nil {
		return c, err
	}
	if err := yaml.Unmarshal(data, &c); err != nil {
		return c, fmt.Errorf("reading %s: %w; the provider writes it anew when it starts", path, err)
	}
	return c, nil
}
