package balancer

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/test/must"
)

func TestAssign(t *testing.T) {
	// Each Service is "HAS,ASKS", in 10.0.0.0/29, where a VM has .5.
	for services, want := range map[string]string{
		", ,":                           "10.0.0.6 10.0.0.4",
		", 10.0.0.6,":                   "10.0.0.4 10.0.0.6",
		"10.0.0.5, 10.9.0.6,":           "10.0.0.6 10.0.0.4",
		"10.0.0.3, 10.0.0.3,":           "10.0.0.3 10.0.0.6",
		", ,10.0.0.6":                   "10.0.0.4 10.0.0.6",
		",10.0.0.6 10.0.0.6,":           "refused 10.0.0.6",
		"10.0.0.6,10.0.0.2":             "10.0.0.2",
		",10.0.0.5 ,10.0.0.7 ,10.0.0.0": "refused refused refused",
		",10.9.0.1 ,junk ,::1":          "refused refused refused",
		", , , , , ,":                   "10.0.0.6 10.0.0.4 10.0.0.3 10.0.0.2 10.0.0.1 refused",
	} {
		var grants []*grant
		for spec := range strings.FieldsSeq(services) {
			has, asks, _ := strings.Cut(spec, ",")
			service := &corev1.Service{Spec: corev1.ServiceSpec{LoadBalancerIP: asks}}
			service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: has}}
			grants = append(grants, &grant{service: service})
		}
		assign(grants, netip.MustParsePrefix("10.0.0.0/29"), map[netip.Addr]bool{netip.MustParseAddr("10.0.0.5"): true})
		var got []string
		for _, g := range grants {
			if got = append(got, g.address.String()); !g.address.IsValid() && g.refusal != "" {
				got[len(got)-1] = "refused"
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %v, want %s", services, got, want)
		}
	}
}

// wire is a network on which any machine answers for the addresses that it has.
type wire struct {
	Network
	has map[string][]netip.Addr
}

func (wire) Reserved() []netip.Addr { return nil }

func (w wire) Hold(_ context.Context, vm string, addresses []netip.Addr) (taken []netip.Addr, _ error) {
	w.has[vm] = nil
	for _, address := range addresses {
		if strings.Contains(fmt.Sprint(w.has), address.String()) {
			taken = append(taken, address)
		} else {
			w.has[vm] = append(w.has[vm], address)
		}
	}
	return taken, nil
}

func TestAnAddressMovesBetweenGuestsAndIsYieldedToOthers(t *testing.T) {
	a, b := netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("10.0.0.2")
	guests := []string{"one", "two"}
	for _, order := range [][]string{guests, {"two", "one"}} {
		// An earlier process has left each address on the guest that is not to have it.
		w := wire{has: map[string][]netip.Addr{"one": {b}, "two": {a}}}
		h := newHoldings(w)
		for _, holders := range [][]string{{"one", "two"}, {"two", "one"}, {"one", "one"}} {
			wanted := map[string][]netip.Addr{holders[0]: {a}}
			wanted[holders[1]] = append(wanted[holders[1]], b)
			must.Succeed(t, h.settle(t.Context(), order, wanted))
			if got := []string{h.holder(a), h.holder(b)}; !slices.Equal(got, holders) || len(h.taken) > 0 {
				t.Errorf("want the addresses on %v, got %v, with %v taken", holders, got, h.taken)
			}
		}
	}
	h := newHoldings(wire{has: map[string][]netip.Addr{"theirs": {a}}})
	must.Succeed(t, h.settle(t.Context(), guests, map[string][]netip.Addr{"one": {a, b}}))
	if h.holder(a) != "" || h.holder(b) != "one" || !h.unavailable()[a] {
		t.Errorf("got %v", h.held)
	}
}
