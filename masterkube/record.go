package masterkube

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/provider"
)

const (
	recordFormat = "multipass-autoscaler/v2"
	// firstFormat also had the control plane's address, which the store takes from it when that is migrated.
	firstFormat = "multipass-autoscaler/v1"
)

// errNoCluster means that up has never run on the state directory.
var errNoCluster = errors.New("`up` has made no cluster here")

// record is what up remembers of a cluster. Only the holder of the store's lock changes it.
type record struct {
	Format     string `json:"format"`
	ConfigFile string `json:"configFile,omitempty"`
	// UsersDir is true if the user made the state directory.
	UsersDir bool `json:"usersDir,omitempty"`
	// Fixed holds the settings that went into the control plane, by their keys.
	Fixed        map[string]string `json:"fixed,omitempty"`
	ControlPlane string            `json:"controlPlane,omitempty"`
	// Hosts holds the name of each host of the last up, by its ssh.
	Hosts map[string]string `json:"hosts,omitempty"`
	// Version is the API server's, as we last saw it.
	Version string `json:"version,omitempty"`
	// Downloads is a digest of the control plane's mirrors and proxy, which can hold passwords.
	Downloads string `json:"downloads,omitempty"`
	// Manifests names the user's objects, as of the last up.
	Manifests []string       `json:"manifests,omitempty"`
	Ranges    kubeadm.Ranges `json:"ranges"`
	Context   *contextEntry  `json:"context,omitempty"`
	// Autoscaler is true if the cluster may hold our Deployment of it.
	Autoscaler bool `json:"autoscaler,omitempty"`
	// Ingress is the same for the ingress controller.
	Ingress bool `json:"ingress,omitempty"`
	// Endpoints is true if the cluster keeps the host endpoints that release 0.1.0 made by default. It is nil
	// for a cluster of that release until we have looked.
	Endpoints *bool `json:"endpoints,omitempty"`
	// Complete is true once up has succeeded.
	Complete bool `json:"complete,omitempty"`
}

func (c Cluster) readRecord() (*record, error) {
	path := statedir.Record(c.Dir)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w; run `multipass-autoscaler up`, or check --config and --state-dir", c.Dir, errNoCluster)
	}
	if err != nil {
		return nil, err
	}
	var r record
	if json.Unmarshal(data, &r) != nil || r.Format != recordFormat && r.Format != firstFormat {
		return nil, fmt.Errorf("%s is damaged, or was not written by this release; check --state-dir, or remove the file and run `multipass-autoscaler down`", path)
	}
	return &r, nil
}

// writeRecord is for a cluster whose store has been opened, or that has none yet.
func (c Cluster) writeRecord(r *record) error {
	r.Format = recordFormat
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return statedir.WriteFile(statedir.Record(c.Dir), append(data, '\n'))
}

// claim starts the record of a new cluster, unless it would take over something else.
func (c Cluster) claim() error {
	if provider.HasStore(c.Dir) {
		return fmt.Errorf("%s belongs to `serve` or `sandbox`; choose another cluster name or --state-dir, or remove those VMs with `multipass-autoscaler down`", c.Dir)
	}
	for _, path := range []string{statedir.Kubeconfig(c.Dir), c.path(logFile)} {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s is not ours, and would be overwritten; move it, or choose another --state-dir", path)
		}
	}
	return c.writeRecord(&record{ConfigFile: c.Config.Source.File, UsersDir: c.inUsersDir(), Endpoints: new(false)})
}
