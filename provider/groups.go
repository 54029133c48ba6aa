package provider

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
)

// groupPlan is a group with what follows from its config.
type groupPlan struct {
	config.NodeGroup
	recipe  string
	retired bool
	// template is guarded by Provider.mu. The rest never changes.
	template *corev1.Node
}

// controlPlaneGroup is the Group of the control plane's VM. No node group can have this name.
const controlPlaneGroup = string(RoleControlPlane)

func (p *Provider) planGroups() {
	for _, group := range p.config.NodeGroups {
		p.groups[group.Name] = &groupPlan{NodeGroup: group, recipe: p.machines.Recipe(group)}
	}
	controlPlane := config.NodeGroup{Name: controlPlaneGroup, Shape: p.config.ControlPlane, Image: p.config.Image, Join: true}
	p.groups[controlPlaneGroup] = &groupPlan{NodeGroup: controlPlane, recipe: p.machines.Recipe(controlPlane)}

	// A group that has left the config keeps its nodes until somebody asks for them to go.
	retire := func(name string, shape config.Shape) {
		if p.groups[name] == nil {
			p.groups[name] = &groupPlan{NodeGroup: config.NodeGroup{Name: name, Shape: shape, Join: true}, retired: true}
		}
	}
	for _, m := range p.vms.all() {
		retire(m.Group, m.Shape)
	}
	for _, in := range p.instances.all() {
		retire(in.Group, config.Shape{})
	}
	p.defineTemplates()
}

// members returns the instances that count toward a group's target.
func (p *Provider) members(group string) []*instance {
	var members []*instance
	for _, in := range p.instances.all() {
		if in.Group == group && in.phase() != Draining {
			members = append(members, in)
		}
	}
	return members
}

func (v *view) unknownGroup(name string) error {
	names := make([]string, len(v.groups))
	for i, group := range v.groups {
		names[i] = group.Name
	}
	return fmt.Errorf("%w %.80q; the groups are %s", ErrUnknownGroup, name, strings.Join(names, ", "))
}
