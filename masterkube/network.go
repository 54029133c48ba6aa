package masterkube

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/masterkube/balancer"
	"multipass-autoscaler/provider"
)

func (s *setup) balance(ctx context.Context) {
	balancer.Run(ctx, balancer.Options{
		Client: s.client, Enabled: s.Config.LoadBalancer,
		Network: &guestNetwork{guests: s.drivers.Guests, provider: s.provider, controlPlane: s.record.ControlPlane},
		Report:  func(err error) { s.server.SetProblem("balancer", "a LoadBalancer may lack its address", err) },
	})
}

// guestNetwork implements balancer.Network.
type guestNetwork struct {
	guests       *guest.Pool
	provider     *provider.Provider
	controlPlane string
	// own is the control plane's address, with the length of its subnet.
	own netip.Prefix
}

func (n *guestNetwork) Subnet(ctx context.Context) (netip.Prefix, error) {
	if address := n.guests.Address(n.controlPlane); address != n.own.Addr().String() {
		output, err := n.guests.Run(ctx, n.controlPlane, guest.Script{
			Name: "subnet", Body: `ip -o -4 address show to "$1" | awk '{ print $4; exit }'`, Args: []string{address},
		})
		if err != nil {
			return netip.Prefix{}, err
		}
		if n.own, err = netip.ParsePrefix(strings.TrimSpace(string(output))); err != nil {
			return netip.Prefix{}, fmt.Errorf("finding the subnet of %s: %w", address, err)
		}
	}
	return n.own.Masked(), nil
}

func (n *guestNetwork) Reserved() []netip.Addr { return n.guests.KnownAddresses() }

func (n *guestNetwork) Guests() []string {
	if !n.guests.Connected(n.controlPlane) {
		return nil
	}
	names := []string{n.controlPlane}
	for _, in := range n.provider.Status().Instances {
		if in.Phase == provider.Running && n.guests.Connected(in.Name) {
			names = append(names, in.Name)
		}
	}
	return names
}

func (n *guestNetwork) Hold(ctx context.Context, vm string, addresses []netip.Addr) (taken []netip.Addr, err error) {
	output, err := n.guests.Run(ctx, vm, guest.Script{
		Name: "hold-addresses", Body: holdScript, Args: texts(addresses), Files: map[string]string{"arp.py": arpProgram},
		Env: map[string]string{"OWN": n.guests.Address(vm), "OURS": strings.Join(texts(n.Reserved()), " ")},
	})
	for text := range strings.FieldsSeq(string(output)) {
		if address, err := netip.ParseAddr(text); err == nil {
			taken = append(taken, address)
		}
	}
	return taken, err
}

func texts(addresses []netip.Addr) (all []string) {
	for _, address := range addresses {
		all = append(all, address.String())
	}
	return all
}
