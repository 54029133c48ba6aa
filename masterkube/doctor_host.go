package masterkube

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/mem"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/budget"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/capacity"
)

// leastDisk is a rough need of the image, the template, the control plane and a node. Disks are sparse.
const leastDisk = 15 * config.GiB

// checkSizes weighs the control plane's host by its budget, and the machine on which we run by all that we can see.
func (c Cluster) checkSizes() (findings Findings) {
	// A cluster that exists has taken its share already.
	isNew, isHere := !provider.HasStore(c.Dir), c.Config.ControlPlaneHost().Local()
	if finding := c.checkBudget(); isHere || finding.Verdict == Problem {
		finding.fatal = finding.fatal && isNew
		findings = append(findings, finding)
	}
	if !c.Config.UsesOwnHost() {
		return findings
	}
	if memory, err := mem.VirtualMemory(); err == nil && isNew && isHere {
		findings = append(findings, checkMemory(c.Config, config.Size(memory.Available)))
	}
	if dir, free, err := budget.FreeDisk(); err == nil {
		findings = append(findings, checkDisk(dir, free))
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

// checkBudget is for the control plane's host.
func (c Cluster) checkBudget() Finding {
	const check = "budget"
	cfg, others := c.Config, config.Budget{}
	if cfg.ControlPlaneHost().Local() {
		others = budget.UsedByOthers(cfg, c.Dir)
	}
	fix := "Raise the budget, or make the VMs smaller. By default your clusters share half of the host's memory and nine tenths of its free disk."
	limit, plane := cfg.ControlPlaneHost().Budget, cfg.ControlPlane
	detail := fmt.Sprintf("%s of memory and %s of disk", limit.Memory, limit.Disk)
	if others != (config.Budget{}) {
		detail += fmt.Sprintf(", of which your other clusters take %s and %s", others.Memory, others.Disk)
	}
	if !(&capacity.Host{Budget: capacity.Share(limit), Others: capacity.Share(others)}).Fits(capacity.Share(plane)) {
		return fatal(check, fmt.Sprintf("it is too small for the control plane's %d CPUs, %s of memory and %s of disk: it has %s", plane.CPUs, plane.Memory, plane.Disk, detail), fix)
	}
	for _, group := range room(cfg, others) {
		if group.Fit == 0 && group.Max > 0 && len(cfg.Hosts) <= 1 {
			return problem(check, "beside the control plane it holds no node of the group "+group.Group, fix)
		}
	}
	return fine(check, detail)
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
