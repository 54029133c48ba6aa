package registry

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"multipass-autoscaler/test/must"
)

// newOffLimits is a server on this host that fails the test if anything connects to it.
func newOffLimits(t *testing.T) (host string) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(net.Conn, http.ConnState) { t.Error("the cache has connected to a server that is off limits") }
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func byName(address string) string { return strings.Replace(address, "127.0.0.1", "localhost", 1) }

func TestAGuestCannotNameThisHost(t *testing.T) {
	host := newOffLimits(t)
	for _, proxy := range []proxyFunc{nil, http.ProxyURL(nil), http.ProxyURL(&url.URL{Scheme: "http", Host: host})} {
		// A mirror's host is open only to the requests that are meant for that mirror.
		cache := NewCache(CacheOptions{Dir: t.TempDir(), Limit: roomy, Proxy: proxy, Mirrors: map[string]string{"unused.test": "https://" + host}})
		node := newClient(t, PullHandler(openLocal(t, t.TempDir()), cache), "")
		for _, node.registry = range []string{host, byName(host), "", "user@" + host, host + "/path"} {
			node.expect(http.StatusBadGateway, http.MethodHead, "manifests/1", "")
			node.expect(http.StatusBadGateway, http.MethodGet, blobURL("layer"), "")
		}
	}
}

func TestRedirectsAndRealmsCannotNameThisHost(t *testing.T) {
	host, mirror := newOffLimits(t), newOrigin(t, httptest.NewServer)
	mirror.override("redirect", answerWith(http.StatusTemporaryRedirect, http.Header{"Location": {"https://" + host}}))
	challenger := httptest.NewServer(answerWith(http.StatusUnauthorized, http.Header{"Www-Authenticate": {`Bearer realm="https://` + host + `"`}}))
	defer challenger.Close()
	for _, first := range []string{mirror.URL, challenger.URL} {
		cache := NewCache(CacheOptions{Dir: t.TempDir(), Limit: roomy, Mirrors: map[string]string{host: byName(first)}})
		_, err := cache.resolveTag(t.Context(), repository{host, "team/app"}, "redirect")
		if err == nil || strings.Count(err.Error(), errForbidden.Error()) != 2 {
			t.Errorf("got %v, want both the mirror's lead and the registry refused", err)
		}
	}
}

func TestARegistryCannotRedirectToPlainHTTP(t *testing.T) {
	origin, _, node := newCaching(t, roomy)
	origin.override("1", answerWith(http.StatusTemporaryRedirect, http.Header{"Location": {"http://" + newOffLimits(t)}}))
	node.expect(http.StatusBadGateway, http.MethodHead, "manifests/1", "")
}

func TestTheProxyIsUsed(t *testing.T) {
	origin, app := newOrigin(t, httptest.NewTLSServer), newImage("layer")
	origin.publish("1", app)
	var tunnels atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		tunnels.Add(1)
		far, err := net.Dial("tcp", origin.host())
		if err != nil {
			return
		}
		defer far.Close()
		near, _, _ := w.(http.Hijacker).Hijack()
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.Copy(near, far)
	}))
	defer proxy.Close()
	address, err := url.Parse(proxy.URL)
	must.Succeed(t, err)
	origin.node(origin.trust(NewCache(CacheOptions{Dir: t.TempDir(), Limit: roomy, Proxy: http.ProxyURL(address)}))).pull("1", app)
	equal(t, "tunnelled", tunnels.Load() > 0, true)
}

// Nothing is dialled or looked up here.
func TestWhatCountsAsThisHost(t *testing.T) {
	refused := map[string]bool{"127.0.0.9": true, "::1": true, "::ffff:127.0.0.1": true, "0.0.0.0": true, "::": true, "169.254.1.1": true, "fe80::1%en0": true, "203.0.113.7": false, "2001:db8::7": false}
	own, err := net.InterfaceAddrs()
	must.Succeed(t, err)
	for _, address := range own {
		if subnet, ok := address.(*net.IPNet); ok {
			refused[subnet.IP.String()] = true
		}
	}
	for address, want := range refused {
		equal(t, address, errors.Is(refuseThisHost(netip.MustParseAddr(address)), errForbidden), want)
	}
	for name, want := range map[string]bool{"": true, "LocalHost.": true, "a.localhost": true, "127.1": true, "0x7f000001": true, "registry-1.test": false, "registry.test.": false, "host1": false} {
		equal(t, name, suspectName.MatchString(name), want)
	}
}
