package provider

import (
	"fmt"
	"slices"

	"multipass-autoscaler/internal/base/config"
)

// share is an amount of the host.
type share config.Shape

func (s share) plus(other share) share {
	return share{CPUs: s.CPUs + other.CPUs, Memory: s.Memory + other.Memory, Disk: s.Disk + other.Disk}
}

func (s share) minus(other share) share {
	return share{CPUs: s.CPUs - other.CPUs, Memory: s.Memory - other.Memory, Disk: s.Disk - other.Disk}
}

// shareHost exchanges with the other clusters what each takes.
func (p *Provider) shareHost() {
	if p.neighbours != nil {
		p.others = share(p.neighbours(config.Budget(p.used())))
	}
}

// excess returns by how much adding need to used would pass the budget. What need does not ask for
// is never in excess, even if the budget has been lowered below what is in use.
func (p *Provider) excess(used, need share) share {
	budget, used := p.config.Budget, used.plus(p.others)
	return share{
		CPUs:   over(used.CPUs, need.CPUs, budget.CPUs),
		Memory: over(used.Memory, need.Memory, budget.Memory),
		Disk:   over(used.Disk, need.Disk, budget.Disk),
	}
}

func over[N int | config.Size](used, need, limit N) N {
	if limit == 0 || need == 0 {
		return 0
	}
	return max(used+need-limit, 0)
}

func (p *Provider) affordable(used, need share) bool { return p.excess(used, need) == share{} }

// asleep reports whether a template or standby VM has reached its rest.
func (p *Provider) asleep(m *machine) bool {
	return m.Dormant && m.Stage == prepared && p.vm(m.Name).power == PowerStopped
}

// shareOf is what a machine takes from the budget. A stopped node keeps its memory, to start again.
func (p *Provider) shareOf(m *machine) share {
	switch {
	case m.Gone:
		return share{}
	case p.asleep(m):
		return share{Disk: m.Shape.Disk}
	default:
		return share(m.Shape)
	}
}

func (p *Provider) used() share {
	var used share
	for _, m := range p.vms.rows {
		used = used.plus(p.shareOf(m))
	}
	return used
}

// lasting is the part of a machine's share that work under way will not give back.
func (p *Provider) lasting(m *machine, d demand) share {
	switch in := p.instances.get(m.Instance); {
	case m.Doomed, in != nil && in.phase() == Draining && !p.drainStuck(m.Name):
		return share{}
	case m.Role == RoleTemplate && d.recipes[m.Recipe]:
		return share{Disk: m.Shape.Disk}
	default:
		return p.shareOf(m)
	}
}

// makeRoom dooms as few spare machines as it takes, other than keep, so that need will fit beside
// what is promised to requests that already wait. If that is not enough, it dooms none and says
// what is short.
func (p *Provider) makeRoom(need, promised share, keep *machine) error {
	d, used := p.demand(), promised
	var standby, templates []*machine
	for _, m := range p.vms.all() {
		used = used.plus(p.lasting(m, d))
		switch {
		case !m.spare() || m == keep:
		case m.Role == RoleStandby:
			standby = append(standby, m)
		default:
			templates = append(templates, m)
		}
	}
	var evicted []*machine
	// A template took minutes to make, so it goes last.
	for _, m := range slices.Concat(standby, templates) {
		if without := used.minus(p.lasting(m, d)); p.excess(without, need) != p.excess(used, need) {
			used, evicted = without, append(evicted, m)
		}
	}
	if !p.affordable(used, need) {
		return p.shortage(used, need)
	}
	for _, m := range evicted {
		p.doom(m)
	}
	return nil
}

func (p *Provider) shortage(used, need share) error {
	format := "the host budget is spent: the VM needs %v %s, and %v of %v are in use; raise budget.%s, or remove a node"
	if p.others != (share{}) {
		format += ", or stop one of your other clusters, which share the default budget"
	}
	switch excess, budget := p.excess(used, need), p.config.Budget; {
	case excess.Memory > 0:
		return fmt.Errorf(format, need.Memory, "of memory", used.Memory+p.others.Memory, budget.Memory, "memory")
	case excess.Disk > 0:
		return fmt.Errorf(format, need.Disk, "of disk", used.Disk+p.others.Disk, budget.Disk, "disk")
	default:
		return fmt.Errorf(format, need.CPUs, "CPUs", used.CPUs, budget.CPUs, "cpus")
	}
}
