//go:build linux

package daemon

import (
	"errors"
	"maps"
	"net/netip"
	"slices"
	"sync/atomic"

	"multipass-autoscaler/test/rig/internal/guest"
)

// Network gives a new daemon the bridge that its guests are plugged into.
type Network func(*Daemon) error

// OwnBridge makes the bridge.
func OwnBridge(d *Daemon) error {
	if err := d.host.CreateBridge(); err != nil {
		return err
	}
	return d.useSubnet(0)
}

// SharedBridge takes that of real Multipass, whose DHCP server offers no address that answers a ping.
func SharedBridge(subnet netip.Prefix) Network {
	return func(d *Daemon) error {
		d.leaseFrom(subnet)
		return nil
	}
}

// Gateway is the host's address on the bridge.
func (d *Daemon) Gateway() netip.Addr {
	return guest.Gateway(*d.subnet.Load())
}

// MoveSubnet moves the bridge to a new subnet, which instances follow at their next boot.
func (d *Daemon) MoveSubnet() error {
	return d.request(func() error { return d.useSubnet(d.Gateway().As4()[2] + 1) })
}

func (d *Daemon) useSubnet(number byte) error {
	subnet := netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 77, number, 0}), 24)
	d.leaseFrom(subnet)
	return d.host.AddressBridge(subnet)
}

func (d *Daemon) leaseFrom(subnet netip.Prefix) {
	d.subnet.Store(&subnet)
	d.lastLease = d.Gateway()
}

// lease keeps an instance's address if it can, and otherwise hands out the subnet's in rotation.
func (d *Daemon) lease(vm *instance) (netip.Prefix, error) {
	subnet := *d.subnet.Load()
	if subnet.Contains(vm.address) {
		return netip.PrefixFrom(vm.address, subnet.Bits()), nil
	}
	vms := slices.Collect(maps.Values(d.instances))
	for range 256 {
		d.lastLease = d.lastLease.Next()
		if broadcast := !subnet.Contains(d.lastLease.Next()); broadcast {
			d.lastLease = d.Gateway().Next()
		}
		if !slices.ContainsFunc(vms, func(other *instance) bool { return other.address == d.lastLease }) {
			vm.address = d.lastLease
			return netip.PrefixFrom(vm.address, subnet.Bits()), nil
		}
	}
	return netip.Prefix{}, errors.New("no address is free")
}

// lanLeases counts those that the LAN has given, to the guests of all hosts.
var lanLeases atomic.Int32

// leaseOnLAN is zero for an instance that is not bridged. The first addresses are the hosts'.
func (vm *instance) leaseOnLAN() netip.Prefix {
	if vm.bridged && !vm.lanAddress.IsValid() {
		vm.lanAddress = guest.LANAddress(byte(20 + lanLeases.Add(1)%200))
	}
	return vm.lanAddress
}
