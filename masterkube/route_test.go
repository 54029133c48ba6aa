package masterkube

import (
	"strings"
	"testing"
)

func TestEachSystemGetsItsOwnFirewallFix(t *testing.T) {
	for system, want := range map[string]string{
		"linux": "sudo ufw allow to 10.1.1.1 port 8086", "windows": "-Protocol TCP -LocalPort 8086", "darwin": "System Settings",
	} {
		if got := firewallFix(system, "10.1.1.1:8086"); !strings.Contains(got, want) {
			t.Errorf("%s: %s", system, got)
		}
	}
}
