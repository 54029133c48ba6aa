package server

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"multipass-autoscaler/internal/base/config"
)

const (
	loopback    = "127.0.0.1"
	defaultPort = "8086"
	anyPort     = "0"
	unixScheme  = "unix:"
)

// Address is where an autoscaler on this host finds the server.
func (s *Server) Address() string { return s.address }

// Addresses adds the bridge to Address.
func (s *Server) Addresses() []string {
	return slices.Compact([]string{s.address, cmp.Or(s.bridge.currentAddress(), s.address)})
}

// Expose makes the server reachable from the VMs, given the host's address on their bridge, and
// returns the address that they are to dial. Call it again when the bridge moves.
func (s *Server) Expose(bridgeHost string) (string, error) {
	cfg := s.options.Config
	_, port := splitAddress(s.address)
	address := net.JoinHostPort(bridgeHost, port)
	switch listenHost, _ := splitAddress(cfg.Listen); {
	case s.options.Plaintext:
		return "", errors.New("plaintext is for this host only: drop --plaintext to serve the cluster")
	case cfg.Listen == "":
		if err := s.listenOnBridge(bridgeHost, port); err != nil {
			return "", err
		}
	case isLocal(cfg.Listen) || !isWildcard(listenHost):
		address = s.address
	}
	if cfg.AdvertiseAddress != "" {
		return AdvertisedAddress(cfg, s.options.StateDir)
	}
	return address, nil
}

// CheckReachable is for a provider whose autoscaler may be deployed in the cluster.
func CheckReachable(cfg *config.Config, report config.Report) {
	if cfg.Listen != "" && isLocal(cfg.Listen) && cfg.Autoscaler.Deploy && cfg.AdvertiseAddress == "" {
		report("listen", "the autoscaler that `up` deploys cannot reach this address; remove the key, or set autoscaler.deploy: false")
	}
}

func (s *Server) listenOnBridge(host, port string) error {
	address := net.JoinHostPort(host, port)
	if slices.Contains(s.Addresses(), address) {
		return nil
	}
	listener, err := listenTCP(host, port)
	if err != nil && !isAway(host) {
		return fmt.Errorf("%w; set listen in the config to %s", err, net.JoinHostPort(host, anyPort))
	}
	s.bridge.moveTo(address, listener)
	return nil
}

// AdvertisedAddress is where a cluster finds the provider of a state directory, running or not.
func AdvertisedAddress(cfg *config.Config, stateDir string) (string, error) {
	listenHost, listenPort := splitAddress(cfg.Listen)
	host, port := splitAddress(cfg.AdvertiseAddress)
	if host == "" && (isLocal(cfg.Listen) || isWildcard(listenHost)) {
		return "", errors.New("the config does not say where the cluster reaches this host: set listen to an address that it can reach, or set advertiseAddress")
	}
	if listenPort == "" || listenPort == anyPort {
		listenPort = rememberedPort(stateDir)
	}
	if cfg.Listen == "" {
		listenPort = cmp.Or(listenPort, defaultPort)
	}
	if port = cmp.Or(port, listenPort); port == "" {
		return "", errors.New("the provider's port is not known yet: give one in listen or advertiseAddress, or start the provider first")
	}
	return net.JoinHostPort(cmp.Or(host, listenHost), port), nil
}

func checkPlaintext(listen string) error {
	if isLocal(listen) {
		return nil
	}
	return fmt.Errorf("in plaintext anyone who reaches %s could create and delete VMs: set listen to a loopback address or a Unix socket, or drop --plaintext", listen)
}

// isLocal reports whether only this host can reach a configured listen address.
func isLocal(listen string) bool {
	host, _ := splitAddress(listen)
	return listen == "" || strings.HasPrefix(listen, unixScheme) || host == "localhost" || net.ParseIP(host).IsLoopback()
}

func isWildcard(host string) bool {
	return host == "" || net.ParseIP(host).IsUnspecified()
}

// splitAddress takes a host with or without a port. A Unix socket has neither.
func splitAddress(address string) (host, port string) {
	if strings.HasPrefix(address, unixScheme) {
		return "", ""
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return strings.Trim(address, "[]"), ""
	}
	return host, port
}
