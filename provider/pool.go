package provider

import (
	"slices"

	"multipass-autoscaler/internal/base/config"
)

// fillPools plans the templates and standby machines that are missing, when nobody is waiting, and
// dooms those that are too many.
func (p *Provider) fillPools() {
	if p.demand().waiting {
		return
	}
	pools := p.pools()
	for _, configured := range p.config.NodeGroups {
		group := p.groups[configured.Name]
		if p.lacksTemplate(group) && p.affordable(p.used(), share(p.templateShape(group))) {
			p.planTemplate(group)
		}
		p.fillPool(group, pools[group.Name], false, group.Standby.Running)
		p.fillPool(group, pools[group.Name], true, group.Standby.Stopped)
	}
}

func (p *Provider) fillPool(group *groupPlan, pool []*machine, dormant bool, size int) {
	pool = slices.DeleteFunc(slices.Clone(pool), func(m *machine) bool { return m.Dormant != dormant })
	for _, surplus := range pool[min(size, len(pool)):] {
		p.doom(surplus)
	}
	for range size - len(pool) {
		if !group.Join || p.backingOff(backoffKey{RoleStandby, group.Name}) || !p.affordable(p.used(), share(group.Shape)) {
			return
		}
		p.plan(RoleStandby, group).Dormant = dormant
	}
}

// planAwaitedTemplates plans a template for machines that would otherwise each install from scratch.
// It borrows their memory, since they do not boot before it has stopped.
func (p *Provider) planAwaitedTemplates() {
	seen := map[string]bool{}
	for _, m := range p.vms.all() {
		if m.Stage != planned || m.Doomed || seen[m.Recipe] || p.vm(m.Name).guest.busy() {
			continue
		}
		seen[m.Recipe] = true
		if group := p.groups[m.Group]; p.lacksTemplate(group) && p.affordable(p.used(), share{Disk: p.templateShape(group).Disk}) {
			p.planTemplate(group)
		}
	}
}

func (p *Provider) planTemplate(group *groupPlan) {
	m := p.plan(RoleTemplate, group)
	m.Shape, m.Mounts, m.Dormant = p.templateShape(group), nil, true
}

// templateShape has the group's CPUs and memory, so that its clones need no resizing, and the
// smallest disk of all that share it, since a disk cannot shrink.
func (p *Provider) templateShape(group *groupPlan) config.Shape {
	shape := group.Shape
	for name, other := range p.groups {
		if other.recipe == group.recipe && (name != controlPlaneGroup || p.wantsControlPlane) {
			shape.Disk = min(shape.Disk, other.Disk)
		}
	}
	return shape
}

// cloneUser returns a group that would be cloned from a template of this recipe, or nil.
func (p *Provider) cloneUser(recipe string) *groupPlan {
	for _, configured := range p.config.NodeGroups {
		if group := p.groups[configured.Name]; p.config.Multipass.Clone && group.recipe == recipe && group.Join && group.Max > 0 {
			return group
		}
	}
	return nil
}

func (p *Provider) lacksTemplate(group *groupPlan) bool {
	return p.host.backend.CanClone && group.Join && p.cloneUser(group.recipe) != nil &&
		!p.backingOff(backoffKey{RoleTemplate, group.recipe}) && p.templateFor(group.recipe) == nil
}

func (p *Provider) templateFor(recipe string) *machine {
	return p.findFixture(func(m *machine) bool { return m.Role == RoleTemplate && m.Recipe == recipe })
}

func (p *Provider) templateWanted(m *machine) bool {
	user := p.cloneUser(m.Recipe)
	// One that is unfinished is made from the settings of its group, which must not have changed.
	return user != nil && m.Shape.Disk <= p.templateShape(user).Disk && (m.Stage == prepared || p.groups[m.Group].recipe == m.Recipe)
}
