package scenario

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"multipass-autoscaler/internal/base/terminal"
)

// Leftover is a run that ended without cleaning up.
type Leftover struct {
	Scenario string `json:"scenario"`
	// Cluster is the address of its API server.
	Cluster string `json:"cluster"`
	// Undone is false for a run on another cluster than the target.
	Undone bool `json:"undone"`
	// Journal is the file that says what it changed, until that is undone.
	Journal string `json:"journal"`
}

// Clean undoes the runs that were killed on a cluster, and lists those on others too. The target may be nil.
func Clean(ctx context.Context, target *Target, journalDir string, progress io.Writer) (leftovers []Leftover, err error) {
	entries, err := os.ReadDir(journalDir)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), journalSuffix) {
			continue
		}
		path := filepath.Join(journalDir, entry.Name())
		j, failure := openJournal(path)
		if j != nil {
			var undone bool
			undone, failure = j.replay(ctx, target, progress)
			leftovers = append(leftovers, Leftover{j.Scenario, j.Host, undone, path})
		}
		err = errors.Join(err, failure)
	}
	return leftovers, err
}

func (j *journal) replay(ctx context.Context, target *Target, progress io.Writer) (undone bool, err error) {
	if len(j.changes) == 0 {
		return true, j.close(true)
	}
	if target == nil {
		return false, j.close(false)
	}
	if cluster, err := target.identify(ctx); cluster != j.Cluster {
		return false, errors.Join(err, j.close(false))
	}
	// The provider has its faults, and --kubeconfig alone may not have led to it.
	err = WithCluster(ctx, target.access, j.StateDir, func(target *Target) error {
		run := footprint{Target: target, owner: scenarioOwner(j.Run), journal: j, progress: terminal.Plain(progress), killed: true}
		return run.undo(ctx)
	})
	return err == nil, err
}
