package server

import (
	"cmp"
	"errors"
	"fmt"
	"net"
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

// LoopbackAddress takes the autoscaler's calls too, over mutual TLS, whatever the config says.
func (s *Server) LoopbackAddress() string { return s.adminListener.Addr().String() }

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
	port = cmp.Or(port, listenPort)
	if port == "" {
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
