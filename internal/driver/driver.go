// Package driver puts together what the provider needs to make nodes of Multipass VMs.
package driver

import (
	"net"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/budget"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/internal/driver/host"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/provider"
)

// Set has the provider's drivers by their own types.
type Set struct {
	Guests    *guest.Pool
	Bootstrap *kubeadm.Bootstrap
	// Options are those of a provider that uses them.
	Options provider.Options
}

// New runs nothing. The caller closes the Guests.
func New(options kubeadm.Options) (Set, error) {
	cfg, dir := options.Config, options.StateDir
	guests := guest.NewPool(cfg, dir, host.Exec(cfg))
	bootstrap, err := kubeadm.New(options, guests)
	return Set{guests, bootstrap, provider.Options{
		Config: cfg, StateDir: dir, Neighbours: budget.Neighbours(cfg, dir),
		Connect: func(at config.Host) provider.Host { return host.New(cfg, at) }, Guests: guests, Bootstrap: bootstrap,
	}}, err
}

// OfferImages leads the guests' pulls to dial.
func (s Set) OfferImages(dial func() (net.Conn, error)) { s.Guests.Offer(kubeadm.RegistryPort, dial) }
