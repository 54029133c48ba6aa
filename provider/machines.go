package provider

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
)

// Machines makes and runs VMs. The provider calls it from many goroutines, but never twice at once
// for one VM, and only for VMs in its store. Every method returns soon after its context ends, and
// all but Launch and Clone are safe to repeat.
type Machines interface {
	// Backend describes the hypervisor in use.
	Backend(ctx context.Context) (Backend, error)
	// List returns every VM on the host, ours or not, or an error if the answer is in any way odd.
	List(ctx context.Context) (map[string]Power, error)
	// Recipe is equal for two groups exactly when Launch and Install give them the same disk.
	Recipe(group config.NodeGroup) string

	// Launch makes and boots a VM with the group's shape, image and cloud-init.
	Launch(ctx context.Context, vm string, group config.NodeGroup) error
	// Install readies a launched VM for Join. It fails if the first boot did.
	Install(ctx context.Context, vm string, group config.NodeGroup) error
	// Seal readies an installed VM for Clone. It is powered off next, and never booted again.
	Seal(ctx context.Context, vm string) error
	// Clone makes a stopped copy of a sealed VM.
	Clone(ctx context.Context, template, vm string) error
	// Resize changes a stopped VM.
	Resize(ctx context.Context, vm string, from, to config.Shape) error
	// Mount shares a host directory with a stopped VM, from its next Start on.
	Mount(ctx context.Context, vm, hostDir, guestDir string) error
	// ResetMounts readies a stopped VM's mounts for its next Start, which may otherwise leave them empty.
	ResetMounts(ctx context.Context, vm string) error
	// LoadImage imports a container image archive on the host into a running VM.
	LoadImage(ctx context.Context, vm, archive string) error

	// Join makes a running VM's kubelet register. It need not wait for the Node to be Ready.
	Join(ctx context.Context, vm string, node Registration, invitation Invitation) error
	// Confirm returns once a node has what its pods need. It also keeps the kubelet from starting without
	// the mounts from then on, and returns ErrMountFailed if one is missing.
	Confirm(ctx context.Context, vm string, needs Needs) error
	// Reregister makes the kubelet of a VM whose Node was deleted register again.
	Reregister(ctx context.Context, vm string) error

	// SetClock sets a running guest's clock to the host's, if it is off.
	SetClock(ctx context.Context, vm string) error

	// Start returns once the VM takes commands. It does so after ErrMountFailed too.
	Start(ctx context.Context, vm string) error
	// PowerOff asks the guest to shut down once it has finished booting. It need not wait for the end.
	PowerOff(ctx context.Context, vm string) error
	// CutPower stops a VM at once.
	CutPower(ctx context.Context, vm string) error
	// Delete removes a VM for good, in any state. It returns ErrNoSuchVM if there is none, and
	// ErrStillCreating if one is on its way.
	Delete(ctx context.Context, vm string) error
}

// The errors of Machines on which the provider acts.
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
	// ErrHostFull means that the host has no memory or disk for the VM.
	ErrHostFull = errors.New("the host is full")
)

// Backend describes a hypervisor.
type Backend struct {
	// Driver names the set of VMs that List sees; another driver hides them all.
	Driver   string
	CanClone bool
	// Succeeds names the driver, if any, whose VMs Multipass migrates to this one. It leaves copies behind.
	Succeeds string
	// Unfit says why the driver's VMs cannot be nodes, if they cannot.
	Unfit string
}

// Power is the state of a VM.
type Power string

// The states of a VM.
const (
	PowerRunning   Power = "running"
	PowerStopped   Power = "stopped"
	PowerSuspended Power = "suspended"
	// PowerUnavailable is a VM that is off, and cannot be started, while its zone is disabled.
	PowerUnavailable Power = "unavailable"
	// PowerDeleted is a VM that its user deleted and can still recover.
	PowerDeleted Power = "deleted"
	// PowerUnknown covers every state in between, and those that we have never heard of.
	PowerUnknown Power = "unknown"
	// PowerAbsent is a VM that the last listing did not show. List never returns it.
	PowerAbsent Power = "absent"
)

func (p Power) startable() bool { return p == PowerStopped || p == PowerSuspended }

// interrupted reports whether Multipass has halted the VM, and may let it go on by itself.
func (p Power) interrupted() bool { return p == PowerSuspended || p == PowerUnavailable }

// Registration is what a kubelet says about itself. The Node takes the VM's name.
type Registration struct {
	ProviderID string
	// Labels holds only those that a kubelet may set.
	Labels map[string]string
	Taints []corev1.Taint
	// Shape is the VM's size.
	Shape config.Shape
}

// Needs is what a node must have before it takes pods.
type Needs struct {
	// Mounts holds directories of the guest.
	Mounts []string
	// Network asks for Services and a way out of the cluster. DNS is then an address to reach, or empty.
	Network bool
	DNS     string
}
