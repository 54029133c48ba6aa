package provider

import (
	"context"
	"errors"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/lifecycle"
)

// Drivers are the provider's ways to its VMs. It calls them from many goroutines, but never twice at once for
// one VM, and only for VMs in its store. Every method returns soon after its context ends, and all but Launch
// and Clone are safe to repeat.
type Drivers struct {
	// Connect returns the driver of a host. It runs nothing.
	Connect   func(config.Host) Host
	Guests    Guests
	Bootstrap Bootstrap
}

// Host makes and powers VMs.
type Host interface {
	// Backend describes the hypervisor in use.
	Backend(ctx context.Context) (Backend, error)
	// List returns every VM on the host, ours or not, or an error if the answer is in any way odd.
	List(ctx context.Context) (map[string]lifecycle.Power, error)
	// Launch makes and boots a VM with the group's shape, image, network and cloud-init.
	Launch(ctx context.Context, vm string, group config.NodeGroup) error
	// Clone makes a stopped copy of a stopped VM.
	Clone(ctx context.Context, template, vm string) error
	// Resize changes a stopped VM.
	Resize(ctx context.Context, vm string, from, to config.Shape) error
	// Mount has a stopped VM's next Start bring up these directories of the host. It is due after each stop.
	Mount(ctx context.Context, vm string, mounts map[string]string) error
	// Start returns once the VM runs. It does so after ErrMountFailed too.
	Start(ctx context.Context, vm string) error
	// Suspend saves a running guest's memory to disk, and frees it. The host answers nobody meanwhile.
	Suspend(ctx context.Context, vm string) error
	// Resume is Start for a suspended guest, and fails soon if that does not answer.
	Resume(ctx context.Context, vm string) error
	// Stop shuts a guest down from outside or, with force, cuts its power.
	Stop(ctx context.Context, vm string, force bool) error
	// Delete removes a VM for good, in any state. It returns ErrNoSuchVM if there is none, and
	// ErrStillCreating if one is on its way.
	Delete(ctx context.Context, vm string) error
}

// Guests runs scripts in running VMs, and never starts one.
type Guests interface {
	// Expect says where a guest is, before any work on it. It does not wait.
	Expect(vm string, at config.Host)
	// Address is where the guest was last reached. It does not wait.
	Address(vm string) string
	// Connected reports whether the connection to the guest is open, as far as is known. It does not wait.
	Connected(vm string) bool
	// ShutDown waits for the guest's boot to end and, with powerOff, begins a shutdown.
	ShutDown(ctx context.Context, vm string, powerOff bool) error
	// HangUp closes the connection to a guest, which would otherwise hold its forwarded ports when it wakes.
	HangUp(vm string)
	// Forget drops what is kept about a VM that has been deleted.
	Forget(vm string) error
}

// Bootstrap makes Kubernetes nodes of guests.
type Bootstrap interface {
	// Recipe is equal for two groups exactly when Launch and Install give them the same disk.
	Recipe(group config.NodeGroup) string
	// Install readies a launched VM for Init or Join. It fails if the first boot did.
	Install(ctx context.Context, vm string, group config.NodeGroup) error
	// Seal readies an installed VM for Clone. It is powered off next, and never booted again.
	Seal(ctx context.Context, vm string) error
	// Tend sets the guest's clock and, if we have installed the guest, has it pull images through the host.
	Tend(ctx context.Context, vm string, installed bool) error
	// LoadImage pulls an image from the host, or removes one that has no digest.
	LoadImage(ctx context.Context, vm string, image Image) error
	// Init makes the control plane or, if it exists, moves it to its guest's address. It returns that address.
	Init(ctx context.Context, vm string, exists bool) (endpoint string, err error)
	// Prime returns once the guest's boot has ended, and all of a join is done that needs no credential.
	Prime(ctx context.Context, vm string) error
	// Join makes a kubelet register. It need not wait for the Node to be Ready. The endpoint is Init's, or empty.
	Join(ctx context.Context, vm string, node blueprint.Registration, invitation Invitation, endpoint string) error
	// Follow tells a node that the control plane has moved.
	Follow(ctx context.Context, vm, endpoint string) error
	// Confirm returns once a node has what its pods need. It also keeps the kubelet from starting without
	// the mounts from then on, and returns ErrMountFailed if one is missing.
	Confirm(ctx context.Context, vm string, needs Needs) error
	// Reregister makes the kubelet of a VM whose Node was deleted register again.
	Reregister(ctx context.Context, vm string) error
}

// The errors of Drivers on which the provider acts.
var (
	// ErrNameTaken means that Launch or Clone found somebody else's VM under the name.
	ErrNameTaken = errors.New("the name is taken")
	// ErrNotCreated means that Launch or Clone was refused, so no VM can appear later.
	ErrNotCreated = errors.New("no VM was created")
	// ErrNoSuchVM means that the VM does not exist.
	ErrNoSuchVM = errors.New("no such VM")
	// ErrStillCreating means that a launch goes on, and its VM cannot be deleted yet.
	ErrStillCreating = errors.New("the VM's image is still being fetched")
	// ErrMountFailed means that a VM runs without some of its mounts.
	ErrMountFailed = errors.New("a mount has failed")
	// ErrUnconfirmed means that Confirm could not tell whether the network works, and never will.
	ErrUnconfirmed = errors.New("the network is unconfirmed")
	// ErrLockedOut means that a guest answers Multipass, and not us.
	ErrLockedOut = errors.New("the guest cannot be logged in to")
	// ErrUnreachable means that the way to a host is down. What was asked of it may yet happen.
	ErrUnreachable = errors.New("the host cannot be reached")
	// ErrHostFull means that the host has no memory or disk for the VM.
	ErrHostFull = errors.New("the host is full")
)

// Mark returns an error with the words of err that also matches the given kind.
func Mark(err, kind error) error { return markedError{err, kind} }

type markedError struct {
	error
	kind error
}

func (m markedError) Unwrap() []error { return []error{m.error, m.kind} }

// Backend describes a hypervisor.
type Backend struct {
	// Driver names the set of VMs that List sees; another driver hides them all.
	Driver  string
	Release string
	// Arch is empty if its VMs can have any.
	Arch string
	// Share is the default budget of a host behind ssh.
	Share    config.Budget
	CanClone bool
	// SuspendsWell is true if the driver's VMs are known to wake fit to join.
	SuspendsWell bool
	// NeedsStop is true if a guest that shuts down by itself is started again at the host's next boot.
	NeedsStop bool
	// Succeeds names the driver, if any, whose VMs Multipass migrates to this one. It leaves copies behind.
	Succeeds string
	// Unfit says why the driver's VMs cannot be what the config asks for, if they cannot.
	Unfit error
}

// Needs is what a node must have before it takes pods.
type Needs struct {
	// Mounts holds directories of the guest.
	Mounts []string
	// Network asks for Services and a way out of the cluster. DNS is then an address to reach, or empty.
	Network bool
	DNS     string
}
