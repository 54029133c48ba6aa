package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// readyMounts has a stopped VM's next start bring up its mounts, and returns what failed. It is due after
// each stop, because Multipass may take a mount for active, or have dropped it.
func (p *Provider) readyMounts(ctx context.Context, name string) (failures []string) {
	p.mu.Lock()
	vm, mounts := p.vm(name), p.vms.get(name).Mounts
	due := len(mounts) > 0 && vm.power == PowerStopped && !vm.mountsReady
	p.mu.Unlock()
	if !due {
		return nil
	}
	if err := p.machines.ResetMounts(ctx, name); err != nil {
		failures = append(failures, "resetting the mounts: "+err.Error())
	}
	for _, hostDir := range slices.Sorted(maps.Keys(mounts)) {
		if err := p.machines.Mount(ctx, name, hostDir, mounts[hostDir]); err != nil {
			failures = append(failures, fmt.Sprintf("mounting %s: %v", hostDir, err))
		}
	}
	p.note(func() { vm.mountsReady = len(failures) == 0 })
	return failures
}

// recordMountFailures replaces those of the last boot. They show in the status, and do not fail the node.
func (p *Provider) recordMountFailures(ctx context.Context, name string, failures []string) error {
	return p.insist(ctx, func() {
		if slices.Equal(p.vms.get(name).MountErrors, failures) {
			return
		}
		m := p.vms.edit(name)
		m.MountErrors = failures
		for _, failure := range failures {
			p.warn(m, "MountFailed", failure)
		}
	})
}
