//go:build linux

package guest

import (
	"context"
	"fmt"
	"net/netip"
	"os/exec"
	"strings"
)

// MirrorAddress is an address of the host that stays when the bridge moves. The stock image names it as its DNS server.
const MirrorAddress = "10.76.0.1"

const bridge = "mpqemubr0"

// CreateLoopback sets up the network namespace of this process, which must be new.
func CreateLoopback() error {
	return ip("link set lo up", "address add "+MirrorAddress+"/32 dev lo")
}

// CreateBridge makes the bridge that guests are plugged into.
func CreateBridge() error {
	return ip("link add " + bridge + " address 52:54:00:00:00:01 up type bridge")
}

// AddressBridge makes the host the subnet's gateway, in place of any earlier subnet's.
func AddressBridge(subnet netip.Prefix) error {
	return ip(
		"address flush dev "+bridge,
		fmt.Sprintf("address add %s/%d dev %s", Gateway(subnet), subnet.Bits(), bridge),
	)
}

// Gateway is the host's address in a subnet.
func Gateway(subnet netip.Prefix) netip.Addr {
	return subnet.Masked().Addr().Next()
}

// plugIn derives the MAC from the address, so that no neighbour's ARP cache is ever stale.
func (g *Guest) plugIn() error {
	octets := g.address.As4()
	return ip(
		fmt.Sprintf("link add %s type veth peer name eth0 address 52:54:00:01:%02x:%02x netns %d",
			g.link, octets[2], octets[3], g.init.Pid),
		"link set "+g.link+" master "+bridge+" up",
	)
}

// unplug silences a guest that is off. A socket with unsent data keeps its network namespace for minutes, and that
// would answer for the address of the guest's next boot.
func (g *Guest) unplug() {
	_ = ip("link set " + g.link + " down") // Mostly the link has gone with the namespace.
}

// Readdress stands in for a new lease from DHCP.
func (g *Guest) Readdress(address netip.Prefix) error {
	g.address = address.Addr()
	cmd := g.Command(context.Background(), "sudo", "ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf("address flush dev eth0\naddress add %s dev eth0\nroute add default via %s\n", address, Gateway(address)))
	return run(cmd)
}

func configureInterface(address netip.Prefix) error {
	return ip(
		"link set lo up",
		"link set eth0 up",
		"address add "+address.String()+" dev eth0",
		"route add default via "+Gateway(address).String(),
	)
}

func ip(commands ...string) error {
	cmd := exec.Command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	return run(cmd)
}
