package masterkube

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"multipass-autoscaler/internal/driver/kubeadm"
)

// ranges are the addresses of a cluster's pods and Services.
type ranges struct {
	Pods     string `json:"pods"`
	Services string `json:"services"`
}

// pickRanges returns the customary ranges, or the next ones that overlap none of the networks.
// They keep clear of wherever Multipass may move later: macOS and Hyper-V choose from
// 192.168.0.0/16 and 172.16.0.0/12, and newer releases on Linux from 10.97.0.0/16.
func pickRanges(networks []netip.Prefix) ranges {
	return ranges{
		Pods:     firstFree(networks, "10.244.0.0/16", "10.245.0.0/16", "10.144.0.0/16", "198.18.0.0/16"),
		Services: firstFree(networks, "10.96.0.0/16", "10.98.0.0/16", "10.196.0.0/16", "198.19.0.0/16"),
	}
}

func firstFree(networks []netip.Prefix, candidates ...string) string {
	for _, candidate := range candidates {
		if !slices.ContainsFunc(networks, netip.MustParsePrefix(candidate).Overlaps) {
			return candidate
		}
	}
	return ""
}

// hostNetworks returns each address of the host, with the length of its subnet.
func hostNetworks() ([]netip.Prefix, error) {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return nil, fmt.Errorf("listing the host's addresses: %w", err)
	}
	var networks []netip.Prefix
	for _, address := range addresses {
		if network, err := netip.ParsePrefix(address.String()); err == nil {
			networks = append(networks, network)
		}
	}
	return networks, nil
}

// bridgeAddress returns the host's address in a guest's subnet.
func bridgeAddress(guest netip.Prefix) (netip.Addr, error) {
	networks, err := hostNetworks()
	if err != nil {
		return netip.Addr{}, err
	}
	for _, network := range networks {
		if guest.Contains(network.Addr()) {
			return network.Addr(), nil
		}
	}
	return netip.Addr{}, fmt.Errorf("this host has no address in the guests' subnet %s; "+
		"run this program where the Multipass daemon runs, or set listen and advertiseAddress", guest.Masked())
}

// scriptRunner runs scripts as root in a guest.
type scriptRunner interface {
	Run(ctx context.Context, vm string, script kubeadm.Script) ([]byte, error)
}

// guestAddress returns a guest's address, with the length of its subnet.
func guestAddress(ctx context.Context, runner scriptRunner, vm string) (netip.Prefix, error) {
	output, err := runner.Run(ctx, vm, kubeadm.Script{Name: "address", Body: addressScript, AwaitsSSH: true})
	if err != nil {
		return netip.Prefix{}, err
	}
	address, err := netip.ParsePrefix(strings.TrimSpace(string(output)))
	if err != nil {
		return netip.Prefix{}, fmt.Errorf("reading the address of %s: %w", vm, err)
	}
	return address, nil
}
