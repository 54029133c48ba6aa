package blueprint

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/lifecycle"
)

// ControlPlane is the group of the control plane's VM. No node group can have this name.
const ControlPlane = string(lifecycle.RoleControlPlane)

// Groups holds every group by name: those of the config, the control plane's and the retired ones.
type Groups map[string]*Group

// New takes a function that is equal for two groups exactly when their VMs get the same disk.
func New(cfg *config.Config, recipe func(config.NodeGroup) string) Groups {
	groups := Groups{}
	controlPlane := config.NodeGroup{Name: ControlPlane, Shape: cfg.ControlPlane, Image: cfg.Image, Join: true, Hosts: []string{cfg.ControlPlaneHost().Name}}
	for _, group := range append(slices.Clone(cfg.NodeGroups), controlPlane) {
		groups[group.Name] = &Group{NodeGroup: group, Recipe: recipe(group), Revision: revisionOf(cfg, group)}
	}
	return groups
}

// Retire adds a group that only the store knows.
func (groups Groups) Retire(name string, shape config.Shape) {
	if groups[name] == nil {
		groups[name] = &Group{Name: name, Shape: shape, Join: true, Retired: true}
	}
}

// Clones reports whether the nodes of any of some groups could be clones of a template with this recipe.
func (groups Groups) Clones(recipe string, among map[string]bool) bool {
	for name, group := range groups {
		if among[name] && group.Recipe == recipe && group.Join && group.Max > 0 {
			return true
		}
	}
	return false
}

// TemplateDisk is the smallest disk of the groups that share a recipe, since a clone's disk cannot shrink.
func (groups Groups) TemplateDisk(recipe string, withControlPlane bool) config.Size {
	smallest := config.Size(math.MaxInt64)
	for name, group := range groups {
		if group.Recipe == recipe && (name != ControlPlane || withControlPlane) {
			smallest = min(smallest, group.Disk)
		}
	}
	return smallest
}

// MeasurementFor falls back on a group with the same VMs: the autoscaler balances two groups only if the
// template of the empty one matches the nodes of the other.
func (groups Groups) MeasurementFor(group *Group, all map[string]Measurement) Measurement {
	for _, name := range append([]string{group.Name}, slices.Sorted(maps.Keys(all))...) {
		alike := all[name].Shape == group.Shape && cmp.Or(group.Arch, all[name].Arch) == all[name].Arch
		if other := groups[name]; other != nil && other.Recipe == group.Recipe && alike {
			return all[name]
		}
	}
	return Measurement{}
}
