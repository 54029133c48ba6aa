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

// LANBridge is every host's interface on the network that they share.
const LANBridge = "br0"

// LANAddress is 1 for the host of this process, which is also the gateway.
func LANAddress(number byte) netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 79, 0, number}), 24)
}

// CreateLAN makes that network.
func CreateLAN() error {
	return ip("link add "+LANBridge+" address 52:54:00:02:00:01 up type bridge", "address add "+LANAddress(1).String()+" dev "+LANBridge)
}

// CreateBridge makes the bridge that guests are plugged into.
func (h *Host) CreateBridge() error {
	return h.ip("link add " + bridge + " address 52:54:00:00:00:01 up type bridge")
}

// AddressBridge makes the host the subnet's gateway, in place of any earlier subnet's.
func (h *Host) AddressBridge(subnet netip.Prefix) error {
	return h.ip(
		"address flush dev "+bridge,
		fmt.Sprintf("address add %s/%d dev %s", Gateway(subnet), subnet.Bits(), bridge),
	)
}

// Gateway is the host's address in a subnet.
func Gateway(subnet netip.Prefix) netip.Addr {
	return subnet.Masked().Addr().Next()
}

// plug is one of a guest's interfaces, and the host's end of it.
type plug struct {
	device, link, bridge string
	address              netip.Addr
}

func (g *Guest) plugs() []plug {
	plugs := []plug{{"eth0", g.link, bridge, g.address}}
	if g.bridged.IsValid() {
		plugs = append(plugs, plug{"eth1", g.link + "b", LANBridge, g.bridged})
	}
	return plugs
}

// plugIn derives the MAC from the address, so that no neighbour's ARP cache is ever stale.
func (g *Guest) plugIn() error {
	var commands []string
	for _, p := range g.plugs() {
		octets := p.address.As4()
		commands = append(commands,
			fmt.Sprintf("link add %s type veth peer name %s address 52:54:00:%02x:%02x:%02x netns %d", p.link, p.device, octets[1], octets[2], octets[3], g.init.Pid),
			"link set "+p.link+" master "+p.bridge+" up")
	}
	return g.host.ip(commands...)
}

func (g *Guest) setLinks(setting func(bridge string) string) error {
	var commands []string
	for _, p := range g.plugs() {
		commands = append(commands, "link set "+p.link+" "+setting(p.bridge))
	}
	return g.host.ip(commands...)
}

// unplug silences a guest that is off. A socket with unsent data keeps its network namespace for minutes, and that
// would answer for the address of the guest's next boot.
func (g *Guest) unplug() {
	_ = g.setLinks(func(string) string { return "down" }) // Mostly the links have gone with the namespace.
}

// Readdress stands in for a new lease from DHCP.
func (g *Guest) Readdress(address netip.Prefix) error {
	g.address = address.Addr()
	cmd := g.Command(context.Background(), "sudo", "ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf("address flush dev eth0\naddress add %s dev eth0\nroute add default via %s\n", address, Gateway(address)))
	return run(cmd)
}

func configureInterfaces(spec Spec) error {
	commands := []string{"link set lo up", "link set eth0 up", "address add " + spec.Address.String() + " dev eth0", "route add default via " + Gateway(spec.Address).String()}
	if spec.Bridged.IsValid() {
		commands = append(commands, "link set eth1 up", "address add "+spec.Bridged.String()+" dev eth1", "route add default via "+Gateway(spec.Bridged).String()+" metric 200")
	}
	return ip(commands...)
}

func ip(commands ...string) error { return new(Host).ip(commands...) }

func (h *Host) ip(commands ...string) error {
	cmd := exec.Command("ip", "-batch", "-")
	if h.Namespace != "" {
		cmd = exec.Command("ip", "-netns", h.Namespace, "-batch", "-")
	}
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	return run(cmd)
}
