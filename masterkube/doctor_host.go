package masterkube

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/mem"

	"multipass-autoscaler/internal/config"
	"multipass-autoscaler/provider"
)

// leastDisk is a rough need of the image, the template, the control plane and a node. Disks are sparse.
const leastDisk = 15 * config.GiB

func (c Cluster) checkHost() []Finding {
	findings := []Finding{checkBudget(*c.Config)}
	// A cluster that exists has taken its share already.
	if memory, err := mem.VirtualMemory(); err == nil && !provider.HasStore(c.Dir) {
		findings = append(findings, checkMemory(c.Config, config.Size(memory.Available)))
	}
	if usage, err := disk.Usage(multipassStorage()); err == nil {
		findings = append(findings, checkDisk(usage.Path, config.Size(usage.Free)))
	}
	home, _ := os.UserHomeDir()
	confined := isSnap(c.Config.Multipass.Command)
	for _, group := range c.Config.NodeGroups {
		for _, dir := range slices.Sorted(maps.Keys(group.Mounts)) {
			findings = append(findings, checkMount(dir, home, confined))
		}
	}
	return findings
}

func checkBudget(cfg config.Config) Finding {
	const check, fix = "budget", "Raise the budget, or make the VMs smaller. The default budget is half of the host's memory."
	budget, err := cfg.Budget.OrHostDefault()
	if err != nil {
		return fatal(check, err.Error(), fix)
	}
	cfg.Budget = budget
	if plane := cfg.ControlPlane; budget.Memory < plane.Memory || budget.Disk > 0 && budget.Disk < plane.Disk || budget.CPUs > 0 && budget.CPUs < plane.CPUs {
		return fatal(check, fmt.Sprintf("it is too small for the control plane's %d CPUs, %s of memory and %s of disk", plane.CPUs, plane.Memory, plane.Disk), fix)
	}
	for _, group := range room(&cfg) {
		if group.Fit == 0 && group.Max > 0 {
			return problem(check, "beside the control plane it holds no node of the group "+group.Group, fix)
		}
	}
	return fine(check, budget.Memory.String()+" of memory")
}

func checkMemory(cfg *config.Config, available config.Size) Finding {
	needed := cfg.ControlPlane.Memory
	if len(cfg.NodeGroups) > 0 {
		needed += cfg.NodeGroups[0].Memory
	}
	if available < needed {
		return problem("memory", fmt.Sprintf("%s is available, and the control plane and one node take %s", rounded(available), needed),
			"Close other programs and VMs, or make the VMs smaller.")
	}
	return fine("memory", rounded(available)+" available")
}

func checkDisk(dir string, free config.Size) Finding {
	detail := rounded(free) + " free in " + dir
	if free < leastDisk {
		return problem("disk", detail, fmt.Sprintf("Free about %s there. Multipass does not refuse a VM that will not fit.", leastDisk))
	}
	return fine("disk", detail)
}

func rounded(size config.Size) string {
	return fmt.Sprintf("%.1fGi", float64(size)/float64(config.GiB))
}

// multipassStorage returns a directory on the file system where Multipass keeps disks by default.
func multipassStorage() string {
	for _, dir := range []string{"/var/snap/multipass", os.Getenv("ProgramData")} {
		if _, err := os.Stat(dir); err == nil {
			return dir
		}
	}
	return "/var"
}

// isSnap goes by the link through which snapd starts every snap's program.
func isSnap(command string) bool {
	path, err := exec.LookPath(command)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	return err == nil && filepath.Base(path) == "snap"
}

func checkMount(dir, home string, confined bool) Finding {
	const check = "mount"
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return problem(check, err.Error(), "Create the directory, or correct the group's mounts.")
	}
	inHome, err := filepath.Rel(home, resolved)
	if !confined || err == nil && (inHome == "." || !strings.HasPrefix(inHome, ".")) {
		return fine(check, dir)
	}
	if strings.HasPrefix(resolved, "/media/") || strings.HasPrefix(resolved, "/run/media/") || strings.HasPrefix(resolved, "/mnt/") {
		return fine(check, dir+", once you have run `sudo snap connect multipass:removable-media`")
	}
	return problem(check, "the Multipass snap cannot read "+resolved, "Move it into your home directory, outside any hidden directory.")
}
