package kubeadm

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
)

// Ranges are the addresses of a cluster's pods and Services.
type Ranges struct {
	Pods     string `json:"pods"`
	Services string `json:"services"`
}

const rangesAdvice = "set networking.podSubnet and networking.serviceSubnet in a ClusterConfiguration under kubeadm.config"

// ChooseRanges takes the ranges that kubeadm.config sets. For the others it takes the customary ones, or the next
// that overlap none of the networks. They keep clear of wherever Multipass may move later: macOS and Hyper-V
// choose from 192.168.0.0/16 and 172.16.0.0/12, and newer releases on Linux from 10.97.0.0/16.
func ChooseRanges(cfg *config.Config, networks []netip.Prefix) (Ranges, error) {
	documents, err := Documents(cfg)
	if err != nil {
		return Ranges{}, err
	}
	pods, services := setting(documents, "networking", "podSubnet"), setting(documents, "networking", "serviceSubnet")
	if own, err := netip.ParsePrefix(cmp.Or(pods, services)); err == nil {
		networks = append(slices.Clone(networks), own)
	}
	chosen := Ranges{
		Pods:     cmp.Or(pods, firstFree(networks, "10.244.0.0/16", "10.245.0.0/16", "10.144.0.0/16", "198.18.0.0/16")),
		Services: cmp.Or(services, firstFree(networks, "10.96.0.0/16", "10.98.0.0/16", "10.196.0.0/16", "198.19.0.0/16")),
	}
	if chosen.Pods == "" || chosen.Services == "" {
		return Ranges{}, fmt.Errorf("the usual pod and Service ranges all overlap networks of this host; %s", rangesAdvice)
	}
	return chosen, nil
}

func firstFree(networks []netip.Prefix, candidates ...string) string {
	for _, candidate := range candidates {
		if !slices.ContainsFunc(networks, netip.MustParsePrefix(candidate).Overlaps) {
			return candidate
		}
	}
	return ""
}

// HostNetworks returns each address of the host, with the length of its subnet.
func HostNetworks() (networks []netip.Prefix) {
	addresses, _ := net.InterfaceAddrs() // Without them, only the check against the guest's own address is left.
	for _, address := range addresses {
		if network, err := netip.ParsePrefix(address.String()); err == nil {
			networks = append(networks, network)
		}
	}
	return networks
}

// checkApartFrom takes the guest's subnet from the host, if that is in it, and otherwise assumes Multipass's usual size.
func (r Ranges) checkApartFrom(guestAddress string) error {
	guest, err := netip.ParsePrefix(guestAddress + "/24")
	if err != nil {
		return err
	}
	for _, network := range HostNetworks() {
		if network.Contains(guest.Addr()) {
			guest = netip.PrefixFrom(guest.Addr(), network.Bits())
		}
	}
	for _, text := range []string{r.Pods, r.Services} {
		if subnet, err := netip.ParsePrefix(text); err != nil || subnet.Overlaps(guest) {
			return fmt.Errorf("%q is not one range apart from the Multipass subnet %s; %s", text, guest.Masked(), rangesAdvice)
		}
	}
	return nil
}

// setting returns a field of the last document that has it.
func setting(documents []manifest.Object, path ...string) (value string) {
	for _, document := range documents {
		own, _, _ := unstructured.NestedString(document.Object, path...)
		value = cmp.Or(own, value)
	}
	return value
}
