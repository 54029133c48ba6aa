package provider

import (
	"cmp"
	"slices"
	"time"

	"multipass-autoscaler/internal/base/config"
)

// The three kinds of record below are the store's format: see store.Format before changing them.
// Their slices and maps are replaced, never changed in place, so that a shallow copy is a snapshot.

// header is the one record about the store itself.
type header struct {
	// ID is in the name of every VM, so that two stores never choose the same one.
	ID         string `json:"id"`
	Cluster    string `json:"cluster"`
	ClusterUID string `json:"clusterUID,omitempty"`
	Driver     string `json:"driver,omitempty"`
	// Images are in the order in which they were loaded.
	Images []image `json:"images,omitempty"`
	// Measured holds, by group, what its real nodes were seen to offer.
	Measured map[string]measurement `json:"measured,omitempty"`
}

// instance is a node as the autoscaler sees it, from the request on.
type instance struct {
	ID      string       `json:"id"`
	Group   string       `json:"group"`
	Index   int          `json:"index"`
	History []Transition `json:"history"`
	Machine string       `json:"machine,omitempty"`
	Failure *Failure     `json:"failure,omitempty"`
	// Own marks an instance that the autoscaler did not ask for, and so will not back off for.
	Own bool `json:"own,omitempty"`
	// Force lets the drain override disruption budgets.
	Force bool `json:"force,omitempty"`
	// Parked holds from StopNode until the VM runs again, and Waking from StartNode until then.
	Parked bool `json:"parked,omitempty"`
	Waking bool `json:"waking,omitempty"`
	// Hidden holds while the node is kept from the autoscaler.
	Hidden bool `json:"hidden,omitempty"`
}

func (i *instance) phase() Phase { return i.History[len(i.History)-1].Phase }

func (i *instance) requested() time.Time { return i.History[0].At }

// launching reports whether somebody is waiting for the instance to become a node.
func (i *instance) launching() bool { return i.phase() == Pending || i.phase() == Joining }

// established reports whether the instance became a node and has not been told to go.
func (i *instance) established() bool { return i.phase() == Running || i.phase() == Stopped }

func (i *instance) state() InstanceState {
	return InstanceState{ID: i.ID, Phase: i.phase(), Failure: i.Failure, Hidden: i.Hidden && i.established()}
}

func instanceOrder(a, b *instance) int {
	return cmp.Or(a.requested().Compare(b.requested()), cmp.Compare(a.Index, b.Index), cmp.Compare(a.ID, b.ID))
}

// stage is how far the making of a VM has come.
type stage string

const (
	// planned has a name and a share of the budget. Multipass has not heard of it.
	planned stage = "planned"
	// creating is written before Multipass is asked, so from here on the VM may exist.
	creating  stage = "creating"
	launched  stage = "launched"
	cloned    stage = "cloned"
	installed stage = "installed"
	sealed    stage = "sealed"
	prepared  stage = "prepared"
)

func (s stage) progress() int {
	return slices.Index([]stage{planned, creating, launched, cloned, installed, sealed, prepared}, s)
}

// machine is a VM. No VM is ever touched that has no such record.
type machine struct {
	Name    string            `json:"name"`
	Role    Role              `json:"role"`
	Group   string            `json:"group,omitempty"`
	Recipe  string            `json:"recipe,omitempty"`
	Shape   config.Shape      `json:"shape"`
	Mounts  map[string]string `json:"mounts,omitempty"`
	Created time.Time         `json:"created"`
	Stage   stage             `json:"stage"`
	// ClonedShape is the size of the template, which a clone has until it is resized.
	ClonedShape config.Shape `json:"clonedShape,omitzero"`
	// Dormant machines are stopped once they are prepared.
	Dormant bool `json:"dormant,omitempty"`
	// Images maps the archives that were tried on the VM to their errors, or to "".
	Images      map[string]string `json:"images,omitempty"`
	MountErrors []string          `json:"mountErrors,omitempty"`

	Instance string `json:"instance,omitempty"`
	// FromPool machines were made on standby. If one fails, its instance gets another.
	FromPool bool `json:"fromPool,omitempty"`
	// Invited and Exposed are written before a join token, and a Node, can exist.
	Invited bool `json:"invited,omitempty"`
	Exposed bool `json:"exposed,omitempty"`

	// Doomed machines are to be deleted, and Gone ones have been.
	Doomed bool `json:"doomed,omitempty"`
	Gone   bool `json:"gone,omitempty"`
	// Unseen is when a deletion found no VM after a creation that was never answered. The record
	// stays, because the daemon may not have got to that command yet.
	Unseen time.Time `json:"unseen,omitzero"`
}

// exists reports whether Multipass has confirmed the VM, and we have not deleted it.
func (m *machine) exists() bool { return m.Stage != planned && m.Stage != creating && !m.Gone }

func (m *machine) isClone() bool { return m.ClonedShape != config.Shape{} }

// spare reports whether nobody depends on the machine.
func (m *machine) spare() bool {
	return !m.Doomed && (m.Role == RoleStandby || m.Role == RoleTemplate)
}

// fixture reports whether the machine is one of the few on which others depend.
func (m *machine) fixture() bool { return m.Role == RoleTemplate || m.Role == RoleControlPlane }

// machineOrder has the fixtures first, and otherwise the oldest.
func machineOrder(a, b *machine) int {
	switch {
	case a.fixture() == b.fixture():
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
	case a.fixture():
		return -1
	default:
		return 1
	}
}
