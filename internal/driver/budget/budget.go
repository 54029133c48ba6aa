// Package budget gives a cluster its default share of the host, which it has in common with the user's other clusters.
package budget

import (
	"fmt"
	"os"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/mem"

	"multipass-autoscaler/internal/base/config"
)

// ApplyDefaults limits memory and disk where the config does not.
func ApplyDefaults(cfg *config.Config) error {
	if !cfg.UsesOwnHost() {
		return nil
	}
	if cfg.Budget.Memory == 0 {
		host, err := mem.VirtualMemory()
		if err != nil {
			return fmt.Errorf("read the host's memory size (set budget.memory to do without it): %w", err)
		}
		cfg.Budget.Memory = memoryShare(config.Size(host.Total))
	}
	if cfg.Budget.Disk == 0 {
		_, free, err := FreeDisk()
		if err != nil {
			return fmt.Errorf("read the host's free disk space (set budget.disk to do without it): %w", err)
		}
		cfg.Budget.Disk = diskShare(free, readClaims(""))
	}
	return nil
}

// DefaultShare is for a host on which we know of no other cluster.
func DefaultShare(memory, freeDisk config.Size) config.Budget {
	return config.Budget{Memory: memoryShare(memory), Disk: diskShare(freeDisk, nil)}
}

// memoryShare rounds up to whole GiB because a host reports less memory than it was sold with.
func memoryShare(host config.Size) config.Size {
	return (host/2 + config.GiB - 1) / config.GiB * config.GiB
}

// diskShare leaves a tenth of the free space. The VMs that exist have taken some of that space, so the limit
// under which they were made holds for as long as they could have taken the difference.
func diskShare(free config.Size, claims []claim) config.Size {
	share := max(free/10*9/config.GiB, 1) * config.GiB
	var earlier, taken config.Size
	for _, claim := range claims {
		earlier, taken = max(earlier, claim.DiskShare), taken+claim.Used.Disk
	}
	return max(share, min(earlier, share+taken))
}

// FreeDisk measures the file system on which Multipass keeps disks by default.
func FreeDisk() (dir string, free config.Size, err error) {
	dir = "/var"
	for _, candidate := range []string{"/var/snap/multipass", os.Getenv("ProgramData")} {
		if _, err := os.Stat(candidate); err == nil {
			dir = candidate
		}
	}
	usage, err := disk.Usage(dir)
	if err != nil {
		return dir, 0, err
	}
	return dir, config.Size(usage.Free), nil
}
