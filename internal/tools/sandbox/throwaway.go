package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const throwawayPrefix = "multipass-autoscaler-sandbox-"

// NewThrowawayDir makes a state directory for one run.
func NewThrowawayDir() (string, error) { return os.MkdirTemp("", throwawayPrefix) }

// RemoveThrowawayDirs removes those in which no sandbox runs any more, and returns them.
func RemoveThrowawayDirs() (removed []string, err error) {
	entries, err := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), throwawayPrefix) {
			continue
		}
		dir := filepath.Join(os.TempDir(), entry.Name())
		// One that has no lock yet is just starting, and one whose lock cannot be opened is another user's.
		lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
		if free, _ := lock.TryLock(); free {
			removed, err = append(removed, dir), errors.Join(err, os.RemoveAll(dir), lock.Close())
		}
	}
	return removed, err
}
