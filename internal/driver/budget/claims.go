package budget

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/golang/glog"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/provider"
)

// claim is what one cluster takes of the host. It is on disk, because VMs outlive their provider.
type claim struct {
	StateDir string        `json:"stateDir"`
	Used     config.Budget `json:"used"`
	// DiskShare is the default limit that the cluster has, if it has the default.
	DiskShare config.Size `json:"diskShare,omitempty"`
}

// Neighbours returns a provider's Options.Neighbours. It is for one goroutine at a time.
func Neighbours(cfg *config.Config, stateDir string) func(config.Budget) config.Budget {
	var written claim
	return func(used config.Budget) config.Budget {
		own := claim{StateDir: stateDir, Used: used}
		if !cfg.Source.Sets("budget.disk") {
			own.DiskShare = cfg.Budget.Disk
		}
		if own != written {
			if err := own.write(); err != nil {
				glog.Warningf("Your other clusters cannot learn what this one uses: %v", err)
			}
			written = own
		}
		return UsedByOthers(cfg, stateDir)
	}
}

// UsedByOthers returns what the other clusters take of the limits that this one leaves at their defaults.
func UsedByOthers(cfg *config.Config, stateDir string) (others config.Budget) {
	for _, claim := range readClaims(stateDir) {
		if !cfg.Source.Sets("budget.memory") {
			others.Memory += claim.Used.Memory
		}
		if !cfg.Source.Sets("budget.disk") {
			others.Disk += claim.Used.Disk
		}
	}
	return others
}

// Release removes the claim of a cluster that is gone. One that stays counts for nothing without its store.
func Release(stateDir string) {
	if dir, err := statedir.Claims(); err == nil {
		os.Remove(filepath.Join(dir, claimFile(stateDir)))
		statedir.RemoveIfEmpty(dir)
		statedir.RemoveIfEmpty(filepath.Dir(dir))
	}
}

func claimFile(stateDir string) string {
	return fmt.Sprintf("%.8x.json", sha256.Sum256([]byte(stateDir)))
}

func (c claim) write() error {
	dir, err := statedir.Claims()
	if err != nil {
		return err
	}
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return statedir.WriteFile(filepath.Join(dir, claimFile(c.StateDir)), data)
}

func readClaims(except string) (claims []claim) {
	dir, err := statedir.Claims()
	if err != nil {
		return nil
	}
	files, _ := fs.Glob(os.DirFS(dir), "*.json")
	for _, file := range files {
		var c claim
		data, err := os.ReadFile(filepath.Join(dir, file))
		if err == nil && json.Unmarshal(data, &c) == nil && !statedir.Same(c.StateDir, except) && provider.HasStore(c.StateDir) {
			claims = append(claims, c)
		}
	}
	return claims
}
