// Package kubeadm is all that kubeadm means: it makes a control plane and nodes of guests, and issues their join
// tokens. It knows no hypervisor.
package kubeadm

import (
	"context"
	"embed"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/guest"
)

// The directory rootfs holds the files that the install script copies to the guest as they are.
//
//go:embed scripts manifests rootfs
var embedded embed.FS

// script returns scripts/NAME.sh, with the other files of that directory that it needs.
func script(name string, needs ...string) guest.Script {
	files := map[string]string{}
	for _, file := range needs {
		files[file] = guest.Source(embedded, "scripts/"+file)
	}
	return guest.Script{Name: name, Body: guest.Source(embedded, "scripts/"+name+".sh"), Files: files, Repeatable: true}
}

// Options says what goes into every guest.
type Options struct {
	Config   *config.Config
	StateDir string
	// Version is that of Kubernetes: "1.36.8", or "1.36" for the newest patch release.
	Version string
	// ImageRepository is empty for kubeadm's default.
	ImageRepository string
	// Images are pulled beside kubeadm's and the config's.
	Images []string
	// OwnPodNetwork has containerd give pods their addresses from the Node's range, so that the
	// first pod waits for no DaemonSet. Any CNI that the cluster installs is then ignored.
	OwnPodNetwork bool
	// Ranges are for Init.
	Ranges Ranges
}

// Guests runs scripts as root in VMs.
type Guests interface {
	Run(ctx context.Context, vm string, script guest.Script) ([]byte, error)
	// Reach returns a guest's address once it takes scripts.
	Reach(ctx context.Context, vm string) (string, error)
}

// Bootstrap implements provider.Bootstrap.
type Bootstrap struct {
	Options
	guests  Guests
	install guest.Script
}

// New checks the options, and runs nothing.
func New(options Options, guests Guests) (*Bootstrap, error) {
	install, err := newInstall(options)
	return &Bootstrap{options, guests, install}, err
}

// do runs a script that has no output.
func (b *Bootstrap) do(ctx context.Context, vm string, script guest.Script) error {
	_, err := b.guests.Run(ctx, vm, script)
	return err
}
