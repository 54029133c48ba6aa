package provider

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// view is a snapshot of the committed records, from which read requests are answered.
type view struct {
	groups     []Group
	byName     map[string]*groupView
	byInstance map[string]*groupView
}

type groupView struct {
	Group
	template  *corev1.Node
	instances []InstanceState
}

func (p *Provider) publish() {
	next := &view{byName: map[string]*groupView{}, byInstance: make(map[string]*groupView, len(p.instances.rows))}
	var ordered []*groupView
	show := func(name string) *groupView {
		if next.byName[name] == nil {
			plan := p.groups[name]
			next.byName[name] = &groupView{NodeGroup: plan.NodeGroup, Retired: plan.Retired, template: p.nodeTemplates[name]}
			ordered = append(ordered, next.byName[name])
		}
		return next.byName[name]
	}
	for _, group := range p.config.NodeGroups {
		show(group.Name)
	}
	for _, in := range p.instances.all() {
		group, state := show(in.Group), p.stateOf(in)
		group.instances = append(group.instances, state)
		switch {
		case in.phase() == Draining:
		case state.Hidden:
			group.Target++
			group.Hidden++
		default:
			group.Target++
			next.byInstance[in.ID] = group
		}
	}
	for _, group := range ordered {
		next.groups = append(next.groups, group.Group)
	}
	p.view.Store(next)
}

func (p *Provider) viewOf(name string) (*groupView, error) {
	current := p.view.Load()
	if group := current.byName[name]; group != nil {
		return group, nil
	}
	var names []string
	for _, group := range current.groups {
		names = append(names, group.Name)
	}
	return &groupView{}, fmt.Errorf("%w %.80q; the groups are %s", ErrUnknownGroup, name, strings.Join(names, ", "))
}

// Groups returns the groups in the config's order, then the retired ones. The result is shared.
func (p *Provider) Groups() []Group {
	return p.view.Load().groups
}

// Group returns one group.
func (p *Provider) Group(name string) (Group, error) {
	group, err := p.viewOf(name)
	return group.Group, err
}

// GroupOf returns the group of an instance, and false unless it is ours and the autoscaler is to count it.
// It would take a Node that is being drained for the one that it has just ordered.
func (p *Provider) GroupOf(providerID string) (Group, bool) {
	if group := p.view.Load().byInstance[providerID]; group != nil {
		return group.Group, true
	}
	return Group{}, false
}

// Instances returns a group's instances, oldest first. The result is shared.
func (p *Provider) Instances(name string) ([]InstanceState, error) {
	group, err := p.viewOf(name)
	return group.instances, err
}

// Template returns what a new node of the group would look like. The result is shared, and is the
// same pointer for as long as its content is.
func (p *Provider) Template(name string) (*corev1.Node, error) {
	group, err := p.viewOf(name)
	return group.template, err
}
