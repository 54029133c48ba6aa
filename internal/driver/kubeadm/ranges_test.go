package kubeadm

import (
	"net/netip"
	"strings"
	"testing"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/test/must"
)

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func TestRangesKeepClearOfTheGuestsAndTheHost(t *testing.T) {
	for name, test := range map[string]struct {
		guest, host, networking string
		want                    Ranges
		wantErr                 string
	}{
		"macOS":                 {guest: "192.168.252.2/24", want: Ranges{"10.244.0.0/16", "10.96.0.0/16"}},
		"Multipass's new range": {guest: "10.97.0.5/24", want: Ranges{"10.244.0.0/16", "10.96.0.0/16"}},
		"in the pod range":      {guest: "10.244.7.9/24", want: Ranges{"10.245.0.0/16", "10.96.0.0/16"}},
		"in the Service range":  {guest: "10.96.200.9/24", want: Ranges{"10.244.0.0/16", "10.98.0.0/16"}},
		"a VPN has all of 10/8": {guest: "172.20.1.2/20", host: "10.1.2.3/8", want: Ranges{"198.18.0.0/16", "198.19.0.0/16"}},
		"the user's pod range":  {guest: "10.5.0.2/24", networking: "podSubnet: 10.50.0.0/16", want: Ranges{"10.50.0.0/16", "10.96.0.0/16"}},
		"nothing is free":       {guest: "198.18.0.2/15", host: "10.1.2.3/8", wantErr: "all overlap"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := config.Default()
			cfg.Kubeadm.Config = clusterConfiguration + "networking: {" + test.networking + "}"
			host, _ := netip.ParsePrefix(test.host)
			got, err := ChooseRanges(cfg, []netip.Prefix{netip.MustParsePrefix(test.guest), host})
			if test.wantErr != "" {
				wantError(t, err, test.wantErr)
			} else if got != test.want {
				t.Errorf("got %v, %v; want %v", got, err, test.want)
			}
		})
	}
}

func TestARangeThatHoldsTheGuestIsRefused(t *testing.T) {
	const address = "198.51.100.2"
	must.Succeed(t, Ranges{"198.18.0.0/16", "198.19.0.0/16"}.checkApartFrom(address))
	for _, ranges := range []Ranges{{"198.51.0.0/16", "198.19.0.0/16"}, {"198.18.0.0/16", "198.51.100.128/25"}} {
		wantError(t, ranges.checkApartFrom(address), "apart from the Multipass subnet 198.51.100.0/24")
	}
}
