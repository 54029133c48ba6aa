package operation

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"multipass-autoscaler/internal/tools/guestshell"
	"multipass-autoscaler/provider"
)

// Selector chooses nodes. With nothing set it chooses all but the control plane.
type Selector struct {
	Nodes []string
	Group string
	All   bool
}

// choose returns at least one node that is running, along with any that are not.
func (s Selector) choose(guests guestshell.Guests) ([]guestshell.Node, error) {
	nodes := guests.Nodes()
	if err := s.check(guests.Status().Groups, nodes); err != nil {
		return nil, err
	}
	nodes = slices.DeleteFunc(nodes, func(n guestshell.Node) bool { return !s.matches(n) })
	switch {
	case slices.ContainsFunc(nodes, guestshell.Node.Running):
		return nodes, nil
	case s.Group != "":
		return nil, fmt.Errorf("no node of group %s is running; see: multipass-autoscaler status", s.Group)
	case s.All:
		return nil, errors.New("no node is running; see: multipass-autoscaler status")
	default:
		return nil, errors.New("no node of any group is running; --all includes the control plane")
	}
}

func (s Selector) matches(n guestshell.Node) bool {
	switch {
	case len(s.Nodes) > 0:
		return slices.Contains(s.Nodes, n.Name)
	case s.Group != "":
		return n.Group == s.Group && !n.ControlPlane
	default:
		return s.All || !n.ControlPlane
	}
}

// check refuses what was asked for by name and cannot be had, before anything runs.
func (s Selector) check(all []provider.GroupStatus, nodes []guestshell.Node) error {
	for _, name := range s.Nodes {
		i := slices.IndexFunc(nodes, func(n guestshell.Node) bool { return n.Name == name })
		if i < 0 {
			return fmt.Errorf("%q is not one of our nodes; see: multipass-autoscaler status", name)
		}
		if !nodes[i].Running() {
			return fmt.Errorf("node %s is %s, and Operations run on running nodes only; see: multipass-autoscaler status", name, nodes[i].State)
		}
	}
	var groups []string
	for _, group := range all {
		groups = append(groups, group.Name)
	}
	if s.Group != "" && !slices.Contains(groups, s.Group) {
		return fmt.Errorf("there is no group %q; choose from %s", s.Group, strings.Join(groups, ", "))
	}
	return nil
}
