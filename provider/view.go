package provider

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// outdatedSuffix names the group in which the autoscaler finds the nodes that are unlike their group's new ones. It
// judges a group by one of its nodes, so beside those it would never ask for a node of the new kind.
const outdatedSuffix = ".outdated"

// view is a snapshot of the committed records, from which read requests are answered.
type view struct {
	groups []Group
	byName map[string]*Group
	// The rest is for the autoscaler.
	clouds      []CloudGroup
	cloudByName map[string]*cloudView
	byInstance  map[string]*cloudView
}

type cloudView struct {
	CloudGroup
	template  *corev1.Node
	instances []InstanceState
}

func (p *Provider) publish() {
	next := &view{byName: map[string]*Group{}, cloudByName: map[string]*cloudView{}, byInstance: make(map[string]*cloudView, len(p.instances.rows))}
	var ordered []*Group
	show := func(name string) *Group {
		if next.byName[name] == nil {
			plan := p.groups[name]
			next.byName[name] = &Group{NodeGroup: plan.NodeGroup, Retired: plan.Retired}
			ordered = append(ordered, next.byName[name])
			for _, id := range []string{name, name + outdatedSuffix} {
				next.cloudByName[id] = &cloudView{ID: id, Settings: plan.NodeGroup, template: p.nodeTemplates[name]}
			}
		}
		return next.byName[name]
	}
	for _, group := range p.config.NodeGroups {
		show(group.Name)
	}
	for _, in := range p.instances.all() {
		group, state, cloud := show(in.Group), p.stateOf(in), next.cloudByName[in.Group]
		if p.setApart(in) {
			cloud = next.cloudByName[in.Group+outdatedSuffix]
		}
		if state.Hidden {
			group.Target++
			group.Hidden++
			if p.stranded(in) {
				group.Stranded++
			}
			continue
		}
		if cloud.instances = append(cloud.instances, state); in.phase() != Draining {
			group.Target++
			cloud.Target++
			next.byInstance[in.ID] = cloud
		}
	}
	for _, group := range ordered {
		next.add(*group)
	}
	p.view.Store(next)
}

// add lets the nodes that the autoscaler does not find in a group keep their place in its limits.
func (v *view) add(group Group) {
	current, outdated := v.cloudByName[group.Name], v.cloudByName[group.Name+outdatedSuffix]
	kept := group.Hidden - group.Stranded
	needed := max(group.Min-kept, 0)
	outdated.Min, outdated.Max = min(max(needed-current.Target, 0), outdated.Target), outdated.Target
	current.Min, current.Max = needed-outdated.Min, max(group.Max-kept-outdated.Target, 0)
	v.groups, v.clouds = append(v.groups, group), append(v.clouds, current.CloudGroup)
	if outdated.Target > 0 {
		v.clouds = append(v.clouds, outdated.CloudGroup)
	}
}

// setApart reports whether the autoscaler is to find a node in the group of outdated ones.
func (f *fleet) setApart(in *instance) bool {
	group, m := f.groups[in.Group], f.machines.get(in.Machine)
	return in.established() && (!group.Resembles(m) || !group.Retired && f.misplaced(m))
}

func (v *view) unknown(name string) error {
	var names []string
	for _, group := range v.groups {
		names = append(names, group.Name)
	}
	return fmt.Errorf("%w %.80q; the groups are %s", ErrUnknownGroup, name, strings.Join(names, ", "))
}

// Groups returns the groups in the config's order, then the retired ones. The result is shared.
func (p *Provider) Groups() []Group { return p.view.Load().groups }

// Group returns one group.
func (p *Provider) Group(name string) (Group, error) {
	current := p.view.Load()
	if group := current.byName[name]; group != nil {
		return *group, nil
	}
	return Group{}, current.unknown(name)
}

func (p *Provider) cloudView(id string) (*cloudView, error) {
	current := p.view.Load()
	if group := current.cloudByName[id]; group != nil {
		return group, nil
	}
	return &cloudView{}, current.unknown(id)
}

// CloudGroups returns the groups that the autoscaler is to know. The result is shared.
func (p *Provider) CloudGroups() []CloudGroup { return p.view.Load().clouds }

// CloudGroup returns one of them.
func (p *Provider) CloudGroup(id string) (CloudGroup, error) {
	group, err := p.cloudView(id)
	return group.CloudGroup, err
}

// GroupOf returns the group of an instance, and false unless it is ours and the autoscaler is to count it.
// It would take a Node that is being drained for the one that it has just ordered.
func (p *Provider) GroupOf(providerID string) (CloudGroup, bool) {
	if group := p.view.Load().byInstance[providerID]; group != nil {
		return group.CloudGroup, true
	}
	return CloudGroup{}, false
}

// Instances returns those of a CloudGroup, oldest first. The result is shared.
func (p *Provider) Instances(id string) ([]InstanceState, error) {
	group, err := p.cloudView(id)
	return group.instances, err
}

// Template returns what a new node of a CloudGroup would look like. The result is shared, and is the
// same pointer for as long as its content is.
func (p *Provider) Template(id string) (*corev1.Node, error) {
	group, err := p.cloudView(id)
	return group.template, err
}
