package lifecycle

import "slices"

// Work is something slow that the provider does for a machine. All but Launch and Clone is safe to repeat.
type Work int

// The work on a VM. Multipass does that from Launch to DeleteVM, and scripts in the guest do the rest.
const (
	NoWork Work = iota
	Launch
	// Clone sets ClonedShape.
	Clone
	Resize
	// Start also brings up the mounts, and sets MountErrors.
	Start
	// Suspend saves a guest's memory to disk. Resume is Start for such a guest, and gives up within seconds.
	Suspend
	Resume
	// ShutDown asks the guest, and succeeds once the VM has stopped.
	ShutDown
	CutPower
	// DeleteVM also succeeds if there is no such VM. Only if there was one does it clear Unanswered.
	DeleteVM

	Install
	Seal
	// LoadImage tries one image once: a failure goes into Images, and fails no node.
	LoadImage
	// Tend connects to the guest, sets its clock, and points it at the image cache.
	Tend
	// Prime waits for the guest's boot to end, and does the part of a join that needs no credential.
	Prime
	Join
	// Confirm waits until a pod would have its network and its mounts, and sets MountErrors.
	Confirm
	// Reregister has the kubelet register again.
	Reregister
	// Init makes the control plane, or moves it to its guest's new address, and sets Endpoint.
	Init
	// Follow gives a node the control plane's new address, and sets Endpoint.
	Follow
	// Lend is the turn of somebody else: a user's command, or the cloning of a template. Next never asks for it.
	Lend
)

// The work at the API server.
const (
	// Invite issues a join token for this VM alone.
	Invite Work = iota + Lend + 1
	Revoke
	// Label gives the Node its group's labels and taints, and our annotations.
	Label
	// Admit removes the taint that keeps pods off a new Node.
	Admit
	// Hold cordons the Node, and keeps the autoscaler from counting or removing it. Release undoes that.
	Hold
	Release
	// Strand is Hold, and also has the pods evicted as those of any unreachable Node are.
	Strand
	CheckNode
	// Drain evicts the Node's pods, as their disruption budgets allow.
	Drain
	// DrainIfReady asks the API server first, and succeeds at once if the Node is not Ready there either.
	DrainIfReady
	// ForceDrain deletes the pods whatever their budgets say, and succeeds at once if the API server is away.
	ForceDrain
	// DropNode deletes the Node of a VM that may still run, and so pays no debt.
	DropNode
	// DeleteNode also revokes the token, as one whose request timed out may have been stored late.
	DeleteNode
)

var activities = map[Work]string{
	Launch: "launching", Clone: "cloning", Resize: "resizing", Start: "starting", Suspend: "suspending", Resume: "resuming",
	ShutDown: "powering off", CutPower: "cutting the power", DeleteVM: "deleting the VM",
	Install: "installing", Seal: "sealing", LoadImage: "loading an image", Tend: "connecting", Prime: "getting ready to join",
	Join: "joining", Confirm: "checking its network and mounts", Reregister: "registering again",
	Init: "starting Kubernetes", Follow: "following the control plane", Lend: "in use",
	Invite: "issuing a join token", Revoke: "revoking the join token",
	Label: "labelling", Admit: "admitting", Hold: "cordoning", Release: "uncordoning", Strand: "cordoning", CheckNode: "checking the Node",
	Drain: "draining", DrainIfReady: "draining", ForceDrain: "draining", DropNode: "deleting the Node", DeleteNode: "deleting the Node",
}

// String is what users see while the work is under way.
func (w Work) String() string { return activities[w] }

// AtAPIServer tells the two kinds of work apart.
func (w Work) AtAPIServer() bool { return w >= Invite }

// Drains reports whether the work is one of the drains.
func (w Work) Drains() bool { return w == Drain || w == DrainIfReady || w == ForceDrain }

// Interruptible work is cut short when its machine enters Removing. The rest runs to its end first,
// because deleting a VM while it boots has crashed Multipass.
func (w Work) Interruptible() bool { return w >= Install && w <= Follow }

// essential work ends a machine that is being made if it fails. Other work is tried again.
func (w Work) essential() bool {
	return slices.Contains([]Work{Launch, Clone, Resize, Start, Suspend, Resume, ShutDown, Install, Seal, Prime, Join}, w)
}
