package provider

import (
	"maps"
	"time"
)

// unseenLifetime is how long we look out for a VM that was not there to be deleted.
const unseenLifetime = 30 * 24 * time.Hour

// reviewMachine dooms a machine that is of no more use, and drops the record of one that is gone.
func (p *Provider) reviewMachine(m *machine) {
	vm := p.vm(m.Name)
	switch {
	case m.Doomed:
		if !vm.busy() {
			p.bury(m)
		}
	case vm.guest.busy():
	case m.Stage == creating:
		p.reviewInterrupted(m)
	case m.Role == RoleControlPlane && m.Stage == prepared:
		// Only Destroy removes the cluster's data.
	case p.lost(m.Name) && (p.cluster != nil || !m.Exposed):
		p.lose(m, "VMLost", "its VM is not there; was it deleted by hand?")
	case m.Role == RoleTemplate && m.Stage == prepared && vm.power == PowerRunning:
		p.replace(m, "the template was booted, so its clones would share an identity")
	case m.Role != RoleNode && p.stalled(m):
		p.replace(m, "it has been "+string(vm.power)+" for "+p.timeouts().Boot().String())
	case p.cluster != nil && m.spare() && p.outdated(m):
		p.doom(m)
	case !m.Exposed && !m.spare() && !p.groups[m.Group].fits(m):
		p.replace(m, "the config changed while it was being made")
	}
}

// reviewInterrupted decides about a machine whose creation got no answer.
func (p *Provider) reviewInterrupted(m *machine) {
	switch vm := p.vm(m.Name); {
	case m.Exposed && vm.power != PowerAbsent && vm.power != PowerDeleted:
		// An image that joins by itself may be a node already.
		if vm.power != PowerUnknown {
			p.vms.edit(m.Name).Stage = launched
		}
	case vm.suspicion == nil:
		// The command may yet run in the daemon, so asking again under this name could make two VMs.
		p.replace(m, "its creation was interrupted")
	}
}

// stalled reports whether a machine will never be of use as it is. Multipass can leave a VM
// unknown for good, and nothing resumes one that is half made. Nodes are never judged so.
func (p *Provider) stalled(m *machine) bool {
	vm := p.vm(m.Name)
	return m.exists() && p.host.answers() && p.clock.now-vm.powerSince > p.timeouts().Boot() &&
		(vm.power == PowerUnknown || vm.power == PowerSuspended && (m.Stage != prepared || m.Role == RoleTemplate))
}

// fits reports whether the group would make this same machine today.
func (g *groupPlan) fits(m *machine) bool {
	return !g.retired && m.Recipe == g.recipe && m.Shape == g.Shape && maps.Equal(m.Mounts, g.Mounts)
}

func (p *Provider) outdated(m *machine) bool {
	if m.Role == RoleTemplate {
		return !p.templateWanted(m)
	}
	// Waking a standby VM to load an image would take memory that the budget has given away.
	return !p.groups[m.Group].fits(m) || p.asleep(m) && p.missingImage(m) != ""
}

func (p *Provider) doom(m *machine) {
	if !m.Doomed {
		p.vms.edit(m.Name).Doomed = true
	}
}

// replace dooms a machine without failing its instance, which goes back to waiting for one.
func (p *Provider) replace(m *machine, why string) {
	p.warn(m, "VMReplaced", "replacing the VM: "+why)
	p.doom(m)
	if in := p.instances.get(m.Instance); in != nil {
		p.unbind(m)
		if in.phase() == Joining {
			p.enter(in.ID, Pending, "Requested", "waiting for another VM")
		}
	}
}

// lose gives up a machine at once, with no drain.
func (p *Provider) lose(m *machine, reason, why string) {
	if in := p.instances.get(m.Instance); in == nil || in.launching() {
		p.machineFailed(m.Name, Failure{Code: LaunchFailed, Message: why})
	} else {
		p.warn(m, reason, why)
		p.dismiss(in, false, why)
		p.doom(m)
	}
}

func (p *Provider) unbind(m *machine) {
	if m.Instance != "" {
		p.instances.edit(m.Instance).Machine = ""
		p.vms.edit(m.Name).Instance = ""
	}
}

// bury finishes with a doomed machine once it has left no VM, Node or token.
func (p *Provider) bury(m *machine) {
	if m.Stage != planned && !m.Gone || m.Exposed {
		return
	}
	if in := p.instances.get(m.Instance); in != nil && in.phase() == Draining {
		p.removeInstance(in)
	}
	p.unbind(m)
	switch power := p.vm(m.Name).power; {
	case m.Unseen.IsZero():
		p.vms.put(m.Name, nil)
	case power != PowerAbsent && p.host.listing[m.Name] == power:
		p.warn(m, "VMAppeared", "deleting a VM that appeared after it was given up")
		m = p.vms.edit(m.Name)
		m.Gone, m.Unseen, m.Exposed = false, time.Time{}, true
	case power == PowerAbsent && time.Since(m.Unseen) > unseenLifetime:
		p.vms.put(m.Name, nil)
	}
}

// machineFailed dooms a machine that could not be prepared or joined.
func (p *Provider) machineFailed(name string, failure Failure) {
	m := p.vms.get(name)
	in := p.instances.get(m.Instance)
	if m.Doomed || in != nil && !in.launching() {
		return // It has become a node meanwhile, or has been told to go.
	}
	if m.isClone() && failure.Code != OutOfResources && (in == nil || !p.request(in).sabotaged) {
		p.strikeTemplate(m, failure.Message)
	}
	switch {
	case in == nil:
		p.warn(m, "VMFailed", failure.Message)
		p.backOff(m.backoffKey(), failure.Message)
		p.doom(m)
	case p.request(in).naps < p.clock.naps:
		// Sleep breaks connections and, on Windows, runs out every command's time.
		p.request(in).naps = p.clock.naps
		p.replace(m, "the host slept: "+failure.Message)
	case m.FromPool && failure.Code != TimedOut && !p.request(in).sabotaged:
		p.backOff(backoffKey{RoleStandby, m.Group}, failure.Message)
		p.replace(m, failure.Message)
	default:
		p.fail(in, failure)
	}
}
