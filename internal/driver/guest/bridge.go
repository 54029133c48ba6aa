package guest

import (
	"fmt"
	"net/netip"
	"regexp"
)

// FindBridgedAddress is a shell command that prints a guest's address on its second interface, if it has one yet.
// Interfaces have other names under each driver, but Multipass always gives the first the best default route.
const FindBridgedAddress = `ip -o -4 address show scope global | awk -v first="$(ip -4 route show default | awk '{ print $5; exit }')" ` +
	`'first && $2 != first && $2 ~ /^(en|eth)/ && !found++ { print substr($4, 1, index($4, "/") - 1) }'`

// WiFiAdvice is for a bridge that carries nothing.
const WiFiAdvice = "Wi-Fi often cannot be bridged, as an access point passes on only the frames of the one machine that has joined it; use Ethernet"

var bridgedLine = regexp.MustCompile(`(?m)^bridged (\S+)`)

// onBridge moves the address of a pin to the bridged one in the output of the enrolment.
func (p pin) onBridge(output string) (pin, error) {
	match := bridgedLine.FindStringSubmatch(output)
	if match == nil {
		return pin{}, fmt.Errorf("%w on the network %s, whose DHCP server has given it no address. %s", ErrNoAnswer, p.Host.Network, WiFiAdvice)
	}
	address, err := netip.ParseAddr(match[1])
	p.Address = netip.AddrPortFrom(address, netip.MustParseAddrPort(p.Address).Port()).String()
	return p, err
}
