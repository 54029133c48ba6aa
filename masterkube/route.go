package masterkube

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"time"
)

const routeCheckInterval = 20 * time.Second

// expose returns the address at which the cluster calls the provider.
func (s *setup) expose() (string, error) {
	bridge, err := bridgeAddress(s.address)
	if err != nil && s.Config.Listen == "" {
		return "", err
	}
	return s.server.Expose(bridge.String())
}

// tryWayBack finds a firewall before the minutes that a new cluster takes, not after them.
func (s *setup) tryWayBack(ctx context.Context) (remark string, err error) {
	address, err := s.expose()
	if err != nil {
		return "", err
	}
	// A firewall that asks its user needs a while.
	return address, retry(ctx, s.timeouts().Answer(), func(ctx context.Context) error {
		findings, err := reach(ctx, s, s.guests.Downloads(), s.record.ControlPlane, []target{providerAt(address)})
		if err != nil {
			return permanentError{err}
		}
		if findings[0].Verdict == Problem {
			return fmt.Errorf("%s\n%s", findings[0].Detail, findings[0].Fix)
		}
		return nil
	})
}

// watchRoute reports it when this process can no longer reach the guests. That takes a new connection:
// macOS leaves the open ones alone when it withdraws its permission, as it may when a terminal closes.
func (s *setup) watchRoute(ctx context.Context) {
	address := netip.AddrPortFrom(s.address.Addr(), apiServerPort).String()
	dialer := net.Dialer{Timeout: s.timeouts().Answer()}
	for ctx.Err() == nil {
		if conn, err := dialer.DialContext(ctx, "tcp", address); err != nil {
			s.server.SetProblems("route", fmt.Sprintf("the provider cannot reach the control plane (%v). %s", err, lostRouteFix(runtime.GOOS)))
		} else {
			conn.Close()
			s.server.SetProblems("route")
		}
		select {
		case <-ctx.Done():
		case <-time.After(routeCheckInterval):
		}
	}
}

func lostRouteFix(system string) string {
	if system == "darwin" {
		return "Run `multipass-autoscaler start`, and keep its terminal open: the provider has that terminal's Local Network permission."
	}
	return "Run `multipass-autoscaler start`."
}

func noRouteFix(system string) string {
	const vpn = "Disconnect any VPN, and let the firewall pass traffic on the Multipass network."
	if system == "darwin" {
		return "Allow your terminal under System Settings > Privacy & Security > Local Network, and restart it. " + vpn
	}
	return vpn
}

func firewallFix(system, address string) string {
	host, port, _ := net.SplitHostPort(address)
	fix := "Let the Multipass network reach TCP port " + port + " of this host. "
	switch system {
	case "windows":
		// The Default Switch counts as a public network, and its subnet changes at each boot.
		return fix + "In an administrator's PowerShell: New-NetFirewallRule -DisplayName multipass-autoscaler " +
			"-InterfaceAlias 'vEthernet (Default Switch)' -Protocol TCP -LocalPort " + port
	case "darwin":
		return fix + "Allow multipass-autoscaler under System Settings > Network > Firewall > Options."
	default:
		return fix + "With ufw: sudo ufw allow to " + host + " port " + port + " proto tcp"
	}
}
