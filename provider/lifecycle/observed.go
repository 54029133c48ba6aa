package lifecycle

import (
	"time"

	"multipass-autoscaler/internal/base/config"
)

// Observed is all that is known of a machine beside its record. None of it outlasts the provider's process.
// Its durations leave out the time for which the host has slept.
type Observed struct {
	Now      time.Time
	Timeouts config.Timeouts
	Cluster  Cluster
	Host     Health

	// Power has been as it is for PowerFor, which is zero while Multipass does not answer.
	Power    Power
	PowerFor time.Duration
	// Lost is true if the VM has been absent or deleted in several listings, and no Ready Node proves them wrong.
	Lost bool
	// Address is the guest's, as of the last connection to it.
	Address string
	// Connected is true while that connection lasts. The guest reaches the image cache through it.
	Connected bool
	Node      Node

	// Doing is the work under way on the VM, and Asking that at the API server.
	Doing, Asking Work
	Done          Done
	// Failed is the last work on the VM, if that has failed in this state, and Failure says why.
	Failed  Work
	Failure Failure
	// Unreached is true if that work has failed on the way to the host.
	Unreached bool
	// VMError and APIError are only for display. They are those of work that is being tried again.
	VMError, APIError string
	// Check is the answer to CheckNode, for the one decision that follows it.
	Check Check
	// Invited is true while the provider holds a join token for the VM.
	Invited bool

	// Outdated is true if the config would not make this machine today.
	Outdated bool
	// LacksImage is true if an image was loaded and not tried on the VM, or was removed and is still there.
	LacksImage bool
	Template   Template
	// Request is zero unless somebody waits for the machine to become a node.
	Request Request
}

// Busy reports whether work on the VM is under way.
func (o Observed) Busy() bool { return o.Doing != NoWork }

// Cluster is what holds for all machines.
type Cluster struct {
	// Goal is GoalStop during `stop`, GoalDelete during `down`, and otherwise GoalRun.
	Goal Goal
	// Attached is true once the provider watches the Nodes. Before that, every Node seems absent.
	Attached bool
	// Endpoint is the address of our control plane, or empty if we have none.
	Endpoint string
	// WorkersRun is true during `stop` while any VM but the control plane's has yet to be stopped.
	WorkersRun bool
}

// Health is that of a machine's host. No work is done on a VM unless its host answers.
type Health int

// The healths.
const (
	HostAnswers Health = iota
	// HostUnheard has not been asked yet, or has failed and is waited for. The only host of a cluster is always waited for.
	HostUnheard
	// HostAway sleeps, is cut off or has long been failing. The other hosts go on without it.
	HostAway
)

func (h Health) String() string { return [...]string{"up", "unheard", "away"}[h] }

// Node is the machine's Node as the watch shows it, which can be behind.
type Node struct {
	Exists, Ready bool
	// NotReadyFor is endless for a Node that has never been Ready. Complaint is its kubelet's reason.
	NotReadyFor time.Duration
	Complaint   string
	// ForeignID is set if the Node has registered with a provider ID other than the request's.
	ForeignID string
	// Unmarked is true while it lacks some of our labels and annotations.
	Unmarked bool
	// Unadmitted is true while it has the taint with which it registers, and which keeps pods off.
	Unadmitted bool
	// Held is true if it has any of the marks of Hold, and Secured if it has them all.
	Held, Secured bool
	// Silent is true if its kubelet has stopped reporting, and Evicting if it has the taint that evicts pods for that.
	Silent, Evicting bool
}

// TakesPods reports whether pods may have been given to the Node.
func (n Node) TakesPods() bool { return n.Ready && !n.Unadmitted }

// Done is the work that has succeeded since the VM's power last changed.
type Done struct {
	// Mounts means that the stopped VM is set to bring its mounts up, and Boot that we have started it so.
	Mounts, Boot bool
	// Tend is also undone by the host's sleep, and Confirm by the deletion of the Node.
	Tend, Confirm             bool
	Prime, Join, Init, Delete bool
}

// Check is what the API server itself has said of a Node.
type Check int

// The answers to CheckNode.
const (
	Unasked Check = iota
	// NodeWorks means that the Node takes pods, or has turned Ready since the watch last showed it.
	NodeWorks
	NodeFails
)

// Template says whether a new machine can be a clone.
type Template int

// The states of the template that a machine would be cloned from.
const (
	// NoTemplate also stands for one whose clones have just failed.
	NoTemplate Template = iota
	TemplateComing
	TemplateReady
)

// Request is the wait for a node.
type Request struct {
	Waited time.Duration
	// Slept is true if the host has slept since the request got this machine.
	Slept bool
	// Rehearsed is true if a fault is to fail the join.
	Rehearsed bool
}
