package balancer

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// grant is a Service's address, or else why it has none.
type grant struct {
	service *corev1.Service
	address netip.Addr
	refusal string
}

// assign lets each Service keep the address that it has, and gives the others theirs from the top of the subnet,
// which the DHCP servers that count upwards reach last. It adds them to unavailable.
func assign(grants []*grant, subnet netip.Prefix, unavailable map[netip.Addr]bool) {
	take := func(g *grant, address netip.Addr) {
		if !g.address.IsValid() && isHostAddress(address, subnet) && !unavailable[address] {
			g.address, unavailable[address] = address, true
		}
	}
	grants = slices.DeleteFunc(slices.Clone(grants), func(g *grant) bool {
		if families := g.service.Spec.IPFamilies; len(families) > 0 && !slices.Contains(families, corev1.IPv4Protocol) {
			g.refusal = "the VMs' network has only IPv4 addresses"
		}
		return g.refusal != ""
	})
	for _, g := range grants {
		if has, asked := published(g.service), requested(g.service); asked == "" || asked == has.String() {
			take(g, has)
		}
	}
	for _, g := range grants {
		if asked := requested(g.service); asked != "" {
			address, _ := netip.ParseAddr(asked) // One that is no address is in no subnet.
			take(g, address)
			g.refusal = fmt.Sprintf("spec.loadBalancerIP %.60q is not a free address of %s; change it, or leave it out", asked, subnet)
		}
	}
	for _, g := range grants {
		for next := broadcast(subnet).Prev(); g.refusal == "" && !g.address.IsValid(); next = next.Prev() {
			if take(g, next); !subnet.Contains(next) {
				g.refusal = fmt.Sprintf("%s has no free address", subnet)
			}
		}
	}
}

func isHostAddress(address netip.Addr, subnet netip.Prefix) bool {
	return subnet.Contains(address) && address != subnet.Addr() && address != broadcast(subnet)
}

func broadcast(subnet netip.Prefix) netip.Addr {
	bytes := subnet.Addr().As4()
	binary.BigEndian.PutUint32(bytes[:], binary.BigEndian.Uint32(bytes[:])|^uint32(0)>>subnet.Bits())
	return netip.AddrFrom4(bytes)
}

// published is the zero address for a Service that has none.
func published(service *corev1.Service) (address netip.Addr) {
	if ingress := service.Status.LoadBalancer.Ingress; len(ingress) > 0 {
		address, _ = netip.ParseAddr(ingress[0].IP)
	}
	return address
}

func requested(service *corev1.Service) string {
	return service.Spec.LoadBalancerIP //nolint:staticcheck // It is deprecated, but has no successor, and charts set it.
}
