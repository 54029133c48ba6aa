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
			service := &corev1.Service{Spec: corev1.ServiceSpec{LoadBalancerIP: asks}} //nolint:staticcheck // As in requested.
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

// wire is a network on which another machine has one address.
type wire struct {
	Network
	theirs netip.Addr
	calls  *[]string
}

func (wire) Reserved() []netip.Addr { return nil }

func (w wire) Hold(_ context.Context, vm string, addresses []netip.Addr) (taken []netip.Addr, _ error) {
	*w.calls = append(*w.calls, fmt.Sprint(vm, addresses))
	if slices.Contains(addresses, w.theirs) {
		taken = append(taken, w.theirs)
	}
	return taken, nil
}

func TestGuestsAreToldOfChangesAndAnotherMachineKeepsItsAddress(t *testing.T) {
	a, b := netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("10.0.0.2")
	var calls []string
	h := newHoldings(wire{theirs: b, calls: &calls})
	settle := func(guests string, wanted map[string][]netip.Addr, want string) {
		t.Helper()
		calls = nil
		must.Succeed(t, h.settle(t.Context(), strings.Fields(guests), wanted))
		if got := strings.Join(calls, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	settle("one two", map[string][]netip.Addr{"one": {a, b}}, "one[10.0.0.1 10.0.0.2] two[]")
	if h.holder(a) != "one" || h.holder(b) != "" || !h.unavailable()[b] {
		t.Errorf("got %v", h.held)
	}
	settle("one two", map[string][]netip.Addr{"one": {a}}, "")
	settle("one two", map[string][]netip.Addr{"two": {a}}, "one[] two[10.0.0.1]")
	settle("one", map[string][]netip.Addr{"one": {a}}, "one[10.0.0.1]")
	settle("one two", map[string][]netip.Addr{"one": {a}}, "two[]")
}
