package provider

import (
	"cmp"
	"slices"
	"time"
)

// placeRequests gives each waiting instance a machine, oldest first: one from the pool if there is
// any, finished or not, and otherwise a new one.
func (p *Provider) placeRequests() {
	var waiting []*instance
	for _, in := range p.instances.all() {
		if in.phase() == Pending && in.Machine == "" && p.clock.now >= p.request(in).notBefore {
			waiting = append(waiting, in)
		}
	}
	if len(waiting) == 0 {
		return
	}
	pools, used := p.pools(), p.used()
	var promised share
	for _, in := range waiting {
		group, m := p.groups[in.Group], p.takeReadiest(pools, in.Group)
		need := share(group.Shape)
		if m != nil {
			need = need.minus(p.shareOf(m))
		}
		if p.affordable(used.plus(promised), need) {
			if m == nil {
				m = p.plan(RoleNode, group)
			}
			p.bind(in, m)
			used = used.plus(need)
		} else if err := p.makeRoom(need, promised, m); err != nil {
			p.fail(in, Failure{OutOfResources, err.Error()})
		} else {
			p.request(in).waitingFor = "waiting for room in the host budget"
			promised = promised.plus(need)
		}
	}
}

// pools returns the standby machines of each group, the readiest first.
func (p *Provider) pools() map[string][]*machine {
	pools := map[string][]*machine{}
	for _, m := range p.vms.all() {
		if m.Role == RoleStandby && !m.Doomed {
			pools[m.Group] = append(pools[m.Group], m)
		}
	}
	readiness := func(m *machine) int {
		if m.Stage == prepared && !m.Dormant && p.vm(m.Name).power == PowerRunning {
			return prepared.progress() + 1
		}
		return m.Stage.progress()
	}
	for _, pool := range pools {
		slices.SortStableFunc(pool, func(a, b *machine) int { return cmp.Compare(readiness(b), readiness(a)) })
	}
	return pools
}

// takeReadiest removes from a pool the machine that can be a node soonest, if any can.
func (p *Provider) takeReadiest(pools map[string][]*machine, group string) *machine {
	for len(pools[group]) > 0 {
		m := pools[group][0]
		pools[group] = pools[group][1:]
		vm := p.vm(m.Name)
		if !m.Doomed && p.groups[group].fits(m) && (!m.exists() || vm.guest.busy() || vm.power == PowerRunning || vm.power.startable()) {
			return m
		}
	}
	return nil
}

func (p *Provider) bind(in *instance, m *machine) {
	m = p.vms.edit(m.Name)
	m.FromPool = m.Role == RoleStandby
	m.Role, m.Instance, m.Dormant = RoleNode, in.ID, false
	p.instances.edit(in.ID).Machine = m.Name
}

// plan records a new machine under a name that has never been used.
func (p *Provider) plan(role Role, group *groupPlan) *machine {
	m := &machine{
		Role: role, Group: group.Name, Recipe: group.recipe, Shape: group.Shape, Mounts: group.Mounts,
		Stage: planned, Created: time.Now(),
	}
	kind := group.Name
	if role == RoleTemplate {
		kind = string(RoleTemplate)
	}
	for m.Name == "" || p.vms.get(m.Name) != nil || p.host.listing[m.Name] != "" || p.nodes[m.Name] != nil {
		m.Name = p.config.Cluster + "-" + kind + "-" + p.header().ID + "-" + randomText(suffixLength)
	}
	p.vms.put(m.Name, m)
	return m
}
