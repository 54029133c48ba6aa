package endpoints

import (
	"fmt"
	"strings"
)

// Action is what is done to an endpoint.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	Delete Action = "delete"
)

// Change is one write that was made or, in a dry run, left out.
type Change struct {
	Action    Action            `json:"action"`
	DryRun    bool              `json:"dryRun"`
	Name      string            `json:"name"`
	Node      string            `json:"node"`
	Interface string            `json:"interface,omitempty"`
	Addresses []string          `json:"addresses,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
	Profiles  []string          `json:"profiles,omitempty"`
}

func newChange(action Action, e *hostEndpoint, dryRun bool) Change {
	return Change{
		Action: action, DryRun: dryRun, Name: e.Name, Labels: e.Labels,
		Node: e.Spec.Node, Interface: e.Spec.InterfaceName, Addresses: e.Spec.ExpectedIPs, Profiles: e.Spec.Profiles,
	}
}

// String gives a line such as "created host endpoint w1-all (node w1, interface *, address 10.0.0.7)".
func (c Change) String() string {
	verb := string(c.Action) + "d"
	if c.DryRun {
		verb = "would " + string(c.Action)
	}
	details := []string{"node " + c.Node}
	if c.Interface != "" {
		details = append(details, "interface "+c.Interface)
	}
	for _, address := range c.Addresses {
		details = append(details, "address "+address)
	}
	return fmt.Sprintf("%s host endpoint %s (%s)", verb, c.Name, strings.Join(details, ", "))
}

// plan returns the write that turns the endpoint that exists into the one that is wanted. Either may be nil.
// It returns a nil endpoint if there is nothing to do.
func plan(name string, existing *hostEndpoint, wanted *content) (Action, *hostEndpoint) {
	switch {
	case existing != nil && (!existing.ours() || existing.DeletionTimestamp != nil):
		return "", nil
	case wanted == nil:
		return Delete, existing
	case !wanted.locatable():
		// The last known address protects the node better than no endpoint does.
		return "", nil
	case existing == nil:
		var fresh hostEndpoint
		fresh.Name = name
		return Create, fresh.with(*wanted)
	case !existing.content().equal(*wanted):
		return Update, existing.with(*wanted)
	}
	return "", nil
}
