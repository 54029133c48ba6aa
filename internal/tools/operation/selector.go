package operation

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"multipass-autoscaler/internal/tools/guestshell"
	"multipass-autoscaler/proto/inspectpb"
)

// chooseNodes returns at least one node that is running, along with any that are not.
func chooseNodes(guests guestshell.Guests, request *inspectpb.RunOperationRequest) ([]guestshell.Node, error) {
	if err := checkNames(guests, request); err != nil {
		return nil, err
	}
	nodes := slices.DeleteFunc(guests.Nodes(), func(node guestshell.Node) bool { return !isChosen(node, request) })
	switch {
	case slices.ContainsFunc(nodes, guestshell.Node.Running):
		return nodes, nil
	case request.Group != "":
		return nil, fmt.Errorf("no node of group %s is running; see: multipass-autoscaler status", request.Group)
	case request.All:
		return nil, errors.New("no node is running; see: multipass-autoscaler status")
	default:
		return nil, errors.New("no node of any group is running; --all includes the control plane")
	}
}

func isChosen(node guestshell.Node, request *inspectpb.RunOperationRequest) bool {
	switch {
	case len(request.Nodes) > 0:
		return slices.Contains(request.Nodes, node.Name)
	case request.Group != "":
		return node.Group == request.Group && !node.ControlPlane
	default:
		return request.All || !node.ControlPlane
	}
}

// checkNames refuses what was asked for by name and cannot be had, before anything runs.
func checkNames(guests guestshell.Guests, request *inspectpb.RunOperationRequest) error {
	nodes := guests.Nodes()
	for _, name := range request.Nodes {
		i := slices.IndexFunc(nodes, func(n guestshell.Node) bool { return n.Name == name })
		if i < 0 {
			return fmt.Errorf("%q is not one of our nodes; see: multipass-autoscaler status", name)
		}
		if !nodes[i].Running() {
			return fmt.Errorf("node %s is %s, and Operations run on running nodes only; see: multipass-autoscaler status", name, nodes[i].State())
		}
	}
	var groups []string
	for _, group := range guests.Status().Groups {
		groups = append(groups, group.Name)
	}
	if request.Group != "" && !slices.Contains(groups, request.Group) {
		return fmt.Errorf("there is no group %q; choose from %s", request.Group, strings.Join(groups, ", "))
	}
	return nil
}
