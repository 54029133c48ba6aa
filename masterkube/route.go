package masterkube

import (
	"context"
	"fmt"
	"net"
	"runtime"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"multipass-autoscaler/internal/service/server"
)

const (
	// forwardedPort is where the control plane has the provider, on its own loopback.
	forwardedPort      = "8086"
	routeCheckInterval = 20 * time.Second
)

// providerAddress is what the deployed autoscaler dials.
func (c Cluster) providerAddress() (string, error) {
	if c.Config.AdvertiseAddress != "" {
		return server.AdvertisedAddress(c.Config, c.Dir)
	}
	return "127.0.0.1:" + forwardedPort, nil
}

// forward also keeps the connection to the control plane up, and so notices when that moves.
func (s *setup) forward(ctx context.Context) {
	s.drivers.Guests.Forward(ctx, s.record.ControlPlane, forwardedPort, s.server.LoopbackAddress(), func(err error) {
		if !s.Config.Autoscaler.Deploy || s.Config.AdvertiseAddress != "" {
			return // Nothing of ours calls through it.
		}
		s.server.SetProblem("forward", "the autoscaler cannot reach the provider, as the SSH forward to the control plane is down", err)
	})
}

// dialAutoscaler reaches the pod that `up` deploys, which is on the control plane's network.
func (s *setup) dialAutoscaler(ctx context.Context, port string) (net.Conn, error) {
	return s.drivers.Guests.Dial(ctx, s.record.ControlPlane, port)
}

// watchRoute reports it when this process can no longer reach the guests. That takes a new connection:
// macOS leaves the open ones alone when it withdraws its permission, as it may when a terminal closes.
func (s *setup) watchRoute(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		conn, err := s.dialAPIServer(ctx, "tcp", "")
		if err == nil {
			conn.Close()
		} else {
			err = fmt.Errorf("%w. %s", err, lostRouteFix(runtime.GOOS))
		}
		s.server.SetProblem("route", "the provider cannot reach the control plane", err)
	}, routeCheckInterval)
}

// followAddress keeps the user's context right when the control plane moves under a provider that runs.
func (s *setup) followAddress(ctx context.Context) {
	s.follow(ctx, func() {
		if now := s.provider.Endpoint(); now != s.address && s.context != "" {
			s.address = now
			s.server.SetProblem("context", "your kubeconfig lacks the control plane's new address", s.mergeContext())
		}
	})
}

func lostRouteFix(system string) string {
	if system == "darwin" {
		return "Run `multipass-autoscaler start`, and keep its terminal open: the provider has that terminal's Local Network permission."
	}
	return "Run `multipass-autoscaler start`."
}

func noRouteFix(system string) string {
	const vpn = "Disconnect any VPN, and let the firewall pass traffic to the Multipass network."
	if system == "darwin" {
		return "Allow your terminal under System Settings > Privacy & Security > Local Network, and restart it. " + vpn
	}
	return vpn
}
