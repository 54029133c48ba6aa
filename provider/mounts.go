package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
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

// setMountErrors replaces those that were known.
func (p *Provider) setMountErrors(m *machine, failures []string) {
	if slices.Equal(m.MountErrors, failures) {
		return
	}
	p.vms.edit(m.Name).MountErrors = failures
	for _, failure := range failures {
		p.warn(m, "MountFailed", failure)
	}
}

// failOnMounts gives up a request whose VM has started without them. The cause is on the host, so a VM from the
// pool goes back there, and tries again at its next start.
func (p *Provider) failOnMounts(in *instance, m *machine) {
	failure := Failure{LaunchFailed, strings.Join(m.MountErrors, "; ")}
	if !m.FromPool || in.phase() != Pending {
		p.giveUp(in, m, failure)
		return
	}
	p.unbind(m)
	m = p.vms.edit(m.Name)
	m.Role, m.Dormant, p.vm(m.Name).invitation = RoleStandby, true, nil
	p.fail(in, failure)
}

func (m *machine) guestDirs() []string { return slices.Sorted(maps.Values(m.Mounts)) }
