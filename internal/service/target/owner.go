package target

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/provider"
)

// ErrOwned means that the cluster of this name was made from another file, which still describes it.
var ErrOwned = errors.New("belongs to another config")

// in returns the target of one state directory.
func (s search) in(dir string) (Target, error) {
	applied, err := lastApplied(dir)
	if applied == nil {
		return s.target(s.atHand, dir), err
	}
	if s.file != "" {
		if err := s.checkOwner(applied, dir); err == nil || !s.mayPassOverFile() {
			return s.target(s.atHand, dir), err
		}
	}
	cfg, err := s.recall(applied)
	found := s.target(cfg, dir)
	found.Recalled = true
	return found, err
}

// lastApplied is nil if the directory holds no cluster.
func lastApplied(dir string) (*config.Applied, error) {
	if applied, err := config.ReadApplied(dir); provider.HasStore(dir) && !errors.Is(err, fs.ErrNotExist) {
		return applied, err
	}
	// The record of up has the path alone. It is all that a cluster of release 0.1.0 has.
	var record struct {
		ConfigFile string
		Fixed      map[string]string
	}
	if data, err := os.ReadFile(statedir.Record(dir)); err == nil && json.Unmarshal(data, &record) == nil {
		return &config.Applied{Cluster: record.Fixed["cluster"], File: record.ConfigFile}, nil
	}
	return nil, nil
}

// madeByUs reports whether the directory's kubeconfig is that of up or sandbox.
func madeByUs(dir string) bool {
	_, err := os.Stat(statedir.Record(dir))
	return err == nil || statedir.IsSandbox(dir)
}

func (s search) checkOwner(applied *config.Applied, dir string) error {
	name := s.atHand.Cluster
	if applied.Cluster != "" && applied.Cluster != name {
		return fmt.Errorf("%s names the cluster %s, and %s holds the cluster %s; put that name back, or give another --state-dir",
			s.file, name, dir, applied.Cluster)
	}
	handsOver := s.flags.Config != "" && s.flags.StateDir != ""
	if handsOver || applied.File == "" || statedir.Same(applied.File, s.file) {
		return nil
	}
	if owner, err := config.Load(applied.File); errors.Is(err, fs.ErrNotExist) || err == nil && owner.Cluster != name {
		return nil
	}
	return fmt.Errorf("the cluster %s %w, %s.\n  For a cluster of its own, give %s another name under `cluster`.\n"+
		"  To use it for this one, pass both: --config %[4]s --state-dir %s", name, ErrOwned, applied.File, s.file, dir)
}

// recall never puts the defaults in the place of a config that would be applied.
func (s search) recall(applied *config.Applied) (*config.Config, error) {
	if applied.File == "" && applied.Text == nil {
		return config.Default(), nil
	}
	hasCopy := applied.Text != nil
	if hasCopy && s.purpose != Apply {
		return config.ParseFile(applied.File, applied.Text)
	}
	cfg, err := config.Load(applied.File)
	switch {
	case err == nil && (applied.Cluster == "" || cfg.Cluster == applied.Cluster):
		return cfg, nil
	case err == nil:
		err = fmt.Errorf("%s now names the cluster %s", applied.File, cfg.Cluster)
	case !errors.Is(err, fs.ErrNotExist) && s.purpose == Apply:
		return nil, err
	}
	if hasCopy {
		return config.ParseFile(applied.File, applied.Text)
	}
	if s.purpose == Apply || s.purpose == Resume {
		return nil, fmt.Errorf("the cluster's config is not where it was; name it with --config (%w)", err)
	}
	cfg = config.Default()
	cfg.Cluster = cmp.Or(applied.Cluster, cfg.Cluster)
	return cfg, nil
}
