// Package lifecycle is the life of a VM. Next maps a Machine, and what is Observed of it, to an Action.
// It is pure: the provider observes, stores the changes and does the work.
//
// A request for a node takes one of its group's standby VMs, whose role and goal become RoleNode and GoalRun, or else
// gets a new machine in the state Planned. Until a VM is asked for, the provider fails the request if the budget is
// spent, Multipass is away or the group has left the config. A failed request stays in its group's target, with its
// cause, until the autoscaler deletes it. The provider also gives GoalRemove to the standby VMs and templates that must
// yield their room, and lets an Action's work wait for its turn. The rest is decided here:
//
//	made:     Planned → Launching → Installing → Preparing → Standby
//	          Planned → Cloning → Resizing → Preparing → Standby
//	joined:   Standby → Joining → Admitting → Serving
//	halted:   Serving ⇄ Held, and Serving → Stopping → Stopped → Held
//	removed:  Draining → Removing → Gone
//	its host is away:  Serving → Stranded → Held, and Removing ⇄ Deferred
//
// A template goes from Installing through Sealing and Sealed to Cloneable, and the control plane from
// Preparing through Initializing to Leading. Each state has a file. Next, in next.go, adds the rules that
// several states share. Commands change only goals: `node stop`, `node start` and each removal that of a machine,
// `stop` and `down` that of the Cluster, and `start` gives GoalStart to each node and control plane that has GoalRun.
package lifecycle

import (
	"slices"
	"time"

	"multipass-autoscaler/internal/base/config"
)

// Machine is the one record of a VM. No VM is touched that has none.
// Its slices and maps are replaced, never changed in place, so that a shallow copy is a snapshot.
type Machine struct {
	// Name is that of the VM and of its Node.
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	Spec    `json:"spec"`
	Role    Role  `json:"role"`
	Goal    Goal  `json:"goal"`
	State   State `json:"state"`
	Owes    Debts `json:"owes"`

	// Instance is the provider ID of the request that the machine serves, if it serves one.
	Instance string `json:"instance,omitempty"`
	// FromPool is true if the machine was on standby before that request came.
	FromPool bool `json:"fromPool,omitempty"`
	// Unanswered is when Multipass was asked to create the VM, until it has answered or the VM has been seen.
	Unanswered time.Time `json:"unanswered,omitzero"`
	// ClonedShape is the size of the template that the VM was cloned from, if it was.
	ClonedShape config.Shape `json:"clonedShape,omitzero"`
	// Endpoint is the control plane's address as the guest knows it. It is empty in a cluster that we did not make.
	Endpoint string `json:"endpoint,omitempty"`
	// Revision is that of the group when the machine joined.
	Revision map[string]string `json:"revision,omitempty"`
	// Images maps the images that were tried on the VM to their errors, or to "".
	Images      map[string]string `json:"images,omitempty"`
	MountErrors []string          `json:"mountErrors,omitempty"`
}

// Spec is what a machine is made from. It never changes.
type Spec struct {
	// Host is empty for the provider's own.
	Host string `json:"host,omitempty"`
	// Network is what the VM is bridged to, if anything.
	Network string       `json:"network,omitempty"`
	Group   string       `json:"group"`
	Shape   config.Shape `json:"shape"`
	// Recipe is a digest of all that goes onto the disk.
	Recipe string `json:"recipe,omitempty"`
	// Mounts maps directories of the host to those of the guest.
	Mounts map[string]string `json:"mounts,omitempty"`
	// SelfJoining is true for an image that joins the cluster by itself, at any time from its launch on.
	SelfJoining bool `json:"selfJoining,omitempty"`
}

// Debts are the things that may exist because of a machine. Each is stored before it is asked for, and the
// record stays until all are paid, so nothing can leak.
type Debts struct {
	VM    bool `json:"vm,omitempty"`
	Node  bool `json:"node,omitempty"`
	Token bool `json:"token,omitempty"`
}

// Role is what a machine is for. It changes only when a request takes a standby VM, or gives it back.
type Role string

// The roles.
const (
	RoleNode         Role = "node"
	RoleStandby      Role = "standby"
	RoleTemplate     Role = "template"
	RoleControlPlane Role = "control-plane"
)

// Goal is what is wanted of a machine.
type Goal string

// The goals.
const (
	// GoalRun is to be in service. A node or control plane that somebody else stops is left stopped.
	GoalRun Goal = "run"
	// GoalStart is to be started, and turns into GoalRun once the VM runs. `start` and `node start` set it.
	GoalStart Goal = "start"
	// GoalStop is to be powered off: a template or standby VM once it is made, and a node after `node stop`.
	GoalStop Goal = "stop"
	// GoalSuspend is for a standby VM that waits booted, with its memory on disk.
	GoalSuspend Goal = "suspend"
	// GoalRemove is to be drained and deleted. With GoalForceRemove, no disruption budget holds the drain.
	GoalRemove      Goal = "remove"
	GoalForceRemove Goal = "force-remove"
	// GoalDelete is to be deleted with no drain: by `down`, which drains first where a cluster outlives its nodes,
	// and by a rehearsed preemption.
	GoalDelete Goal = "delete"
)

// Haste ranks the removals, and is -1 for any other goal.
func (g Goal) Haste() int { return slices.Index([]Goal{GoalRemove, GoalForceRemove, GoalDelete}, g) }

// Leaving reports whether the machine is to be deleted. That is never taken back.
func (m *Machine) Leaving() bool { return m.Goal.Haste() >= 0 }

// Exists reports whether Multipass has confirmed the VM, and we have not deleted it.
func (m *Machine) Exists() bool { return m.Owes.VM && m.Unanswered.IsZero() }

// MayHaveVM is also true once a VM has been given up that Multipass may yet make.
func (m *Machine) MayHaveVM() bool { return m.Owes.VM || !m.Unanswered.IsZero() }

// Deleted reports whether the machine has no VM, and will get none.
func (m *Machine) Deleted() bool { return m.Leaving() && !m.Owes.VM }

// Spare reports whether the machine is a template or standby VM that we mean to keep.
func (m *Machine) Spare() bool {
	return !m.Leaving() && (m.Role == RoleStandby || m.Role == RoleTemplate)
}

// Cloned reports whether the VM is a copy of a template.
func (m *Machine) Cloned() bool { return m.ClonedShape != config.Shape{} }
