package registry

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"time"
)

const (
	dialTimeout      = 5 * time.Second
	handshakeTimeout = 5 * time.Second
	idleTimeout      = 30 * time.Second
	lookupTimeout    = time.Second
)

var errForbidden = errors.New("nodes may not reach it through the cache")

type proxyFunc = func(*http.Request) (*url.URL, error)

// network holds the connections to upstream.
type network struct {
	// trusted dials only what the user has configured: mirrors and the proxy.
	trusted, guarded *http.Transport
	checkAddress     func(netip.Addr) error
}

func newNetwork(proxy proxyFunc) *network {
	n := &network{checkAddress: refuseThisHost}
	n.trusted = newTransport(nil)
	n.trusted.Proxy = proxy
	// The check is of the very address that is dialled, so a name cannot change its meaning after it.
	n.guarded = newTransport(func(_, address string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return n.checkAddress(target.Addr())
	})
	return n
}

func newTransport(control func(string, string, syscall.RawConn) error) *http.Transport {
	return &http.Transport{
		DialContext:            (&net.Dialer{Timeout: dialTimeout, Control: control}).DialContext,
		TLSHandshakeTimeout:    handshakeTimeout,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: 64 << 10,
		DisableCompression:     true,
	}
}

// guard keeps a guest, who chooses the registry and so its redirects and token realm, away from the host.
type guard struct {
	*network
	// mirrorHost is set if the exchange began at a mirror that the user has configured.
	mirrorHost string
}

func (g guard) RoundTrip(r *http.Request) (*http.Response, error) {
	switch {
	case g.mirrorHost == "" && r.URL.Scheme != "https":
		return nil, fmt.Errorf("it is not https, so %w", errForbidden)
	case g.mirrorHost != "" && strings.EqualFold(r.URL.Hostname(), g.mirrorHost):
		return g.trusted.RoundTrip(r)
	case g.trusted.Proxy == nil:
		return g.guarded.RoundTrip(r)
	}
	proxy, err := g.trusted.Proxy(r)
	if err != nil {
		return nil, err
	}
	if proxy == nil {
		return g.guarded.RoundTrip(r)
	}
	if err := g.checkName(r.Context(), r.URL.Hostname()); err != nil {
		return nil, err
	}
	return g.trusted.RoundTrip(r)
}

// suspectName matches what a proxy may take for its own host, such as 127.1, though Go does not.
var suspectName = regexp.MustCompile(`(?i)^$|(^|\.)(localhost|\d+|0x[0-9a-f]*)\.?$`)

// checkName stands in for the check at dial time when a proxy, which may run on this host, does the dialling.
// A name that does not resolve passes, since on some networks only the proxy has DNS.
func (n *network) checkName(ctx context.Context, host string) error {
	if address, err := netip.ParseAddr(host); err == nil {
		return n.checkAddress(address)
	}
	if suspectName.MatchString(host) {
		return fmt.Errorf("%q may be this host, so %w", host, errForbidden)
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for _, address := range addresses {
		if err := n.checkAddress(address); err != nil {
			return err
		}
	}
	return nil
}

func refuseThisHost(address netip.Addr) error {
	address = address.Unmap().WithZone("")
	// This leaves out loopback, link-local, multicast and unspecified addresses, but not private ones.
	if !address.IsGlobalUnicast() {
		return fmt.Errorf("%s is local, so %w", address, errForbidden)
	}
	own, err := net.InterfaceAddrs()
	if err != nil {
		return err
	}
	for _, candidate := range own {
		if subnet, ok := candidate.(*net.IPNet); ok && subnet.IP.Equal(address.AsSlice()) {
			return fmt.Errorf("%s is this host, so %w", address, errForbidden)
		}
	}
	return nil
}
