package provider

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/lifecycle"
)

// Phase is where an instance is in its life.
type Phase string

// The phases of an instance.
const (
	Pending  Phase = "pending"
	Joining  Phase = "joining"
	Running  Phase = "running"
	Stopped  Phase = "stopped"
	Draining Phase = "draining"
	Failed   Phase = "failed"
	// Gone appears only in events.
	Gone Phase = "gone"
)

// Transition is an instance's entry into a phase.
type Transition struct {
	Phase Phase     `json:"phase"`
	At    time.Time `json:"at"`
}

// Group is a node group and its size.
type Group struct {
	config.NodeGroup
	// Target counts the instances that are not being deleted.
	Target int
	// Hidden counts those of them that the autoscaler is not to know of.
	Hidden int
	// Stranded counts the hidden ones whose host is away. They do not count toward Min and Max.
	Stranded int
	// Retired marks a group that has left the config and still has nodes. Its Min and Max are 0.
	Retired bool
}

// CloudGroup is a group as the autoscaler sees it: without its hidden nodes, and with its outdated ones apart.
type CloudGroup struct {
	ID               string
	Min, Max, Target int
	Settings         config.NodeGroup
}

// InstanceState is all that the autoscaler learns of an instance.
type InstanceState struct {
	// ID is the provider ID.
	ID    string
	Phase Phase
	// Failure is set in phase Failed.
	Failure *lifecycle.Failure
	// Hidden marks a node that cannot run pods for now, as when it is stopped.
	Hidden bool
}

// Status is a report on everything that the provider looks after.
type Status struct {
	Cluster   string
	Groups    []GroupStatus
	Instances []InstanceStatus
	Machines  []MachineStatus
	// Hosts is empty unless the config lists some, or did.
	Hosts []HostStatus
	// Budget and Used are those of all hosts together. Budget is zero where there is no limit.
	Budget, Used config.Budget
	// UsedByOthers is what other clusters take of the same budget.
	UsedByOthers config.Budget
	Faults       []Fault
	// Orphans names the VMs that Adopt would take.
	Orphans []string
	// Problems are faults of the host, such as a failing Multipass or a full disk.
	Problems []string
}

// HostStatus is a host, with the budget that applies to it.
type HostStatus struct {
	config.Host
	Arch string
	// Health is not HostAnswers if there is an error among the Problems, and before the first listing.
	Health  lifecycle.Health
	Retired bool
	// Groups are those whose nodes it may have.
	Groups []string
	Used   config.Budget
}

// GroupStatus is a group and how its launches go.
type GroupStatus struct {
	Group
	// Ready counts the running instances whose Node is Ready.
	Ready int
	// Wanted is the group's Standby as it applies on the hosts that answer, and Waiting counts those VMs that are prepared.
	Wanted, Waiting config.Standby
	// LastError outlives the failed instance, until a later request succeeds.
	LastError     string
	LastErrorTime time.Time
}

// Prospect is what a request for one more node of a group would meet.
type Prospect struct {
	Group
	// Template is the Node that it would get.
	Template *corev1.Node
	// Shortage says what the budget lacks for it, if anything.
	Shortage error
}

// InstanceStatus is an instance and its Node.
type InstanceStatus struct {
	InstanceState
	Group string
	Index int
	// Name is that of the VM and the Node, and empty while the instance has no VM.
	Name string
	// Host is empty unless there are Hosts, and the instance has a VM.
	Host    string
	Address string
	Ready   bool
	// Held is set while the Node is cordoned because it could not run pods.
	Held bool
	// Stranded is set while that is because its host is away.
	Stranded bool
	// Obstacle says why the node will not come back by itself.
	Obstacle string
	// Detail says what the instance waits for, or what is wrong with it, and Activity is the step under way.
	Detail, Activity string
	// Errors holds failed mounts and the last failure of a step that will be tried again.
	Errors []string
	// Outdated holds the keys of the config that the node no longer matches. With SetApart, the autoscaler
	// finds it in a group of its own.
	Outdated []string
	SetApart bool
	// Claims names those whose data keeps the node.
	Claims string
	// InRollout is set while the node is to be replaced, and Replaces on one that was asked for in place of another.
	InRollout bool
	Replaces  string
	// History starts with the request.
	History []Transition
}

// MachineStatus is a VM that we made.
type MachineStatus struct {
	Name  string
	Host  string
	Role  lifecycle.Role
	Group string
	Shape config.Shape
	Goal  lifecycle.Goal
	State lifecycle.State
	Power lifecycle.Power
	// Activity is the step under way, if any.
	Activity  string
	Created   time.Time
	LastError string
}

// Parked reports whether the machine is a node that stays stopped until StartNode.
func (m MachineStatus) Parked() bool {
	return m.Role == lifecycle.RoleNode && m.Goal == lifecycle.GoalStop
}

// Event reports a change in an instance's life, or a failure of a VM that has no instance.
type Event struct {
	// Reason is one word in the style of Kubernetes Events, from a fixed set.
	Reason  string
	Message string
	Warning bool
	Group   string
	// ID and Phase are empty where there is no instance, and Name where there is no VM.
	ID    string
	Phase Phase
	Name  string
	// ReadyAfter is set on the one event with which a request becomes a node.
	ReadyAfter time.Duration
}
