package registry

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// fakeOrigin is a registry that, like Docker Hub, wants an anonymous token.
type fakeOrigin struct {
	*httptest.Server
	t *testing.T

	mu       sync.Mutex
	content  map[string]string
	special  map[string]http.HandlerFunc
	requests []string
}

func newOrigin(t *testing.T, start func(http.Handler) *httptest.Server) *fakeOrigin {
	o := &fakeOrigin{t: t, content: map[string]string{}, special: map[string]http.HandlerFunc{}}
	o.Server = start(o)
	t.Cleanup(o.Close)
	return o
}

func (o *fakeOrigin) host() string { return o.Listener.Addr().String() }

func (o *fakeOrigin) publish(tag string, image testImage) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.content[tag] = image.manifest
	for _, part := range image.parts() {
		o.content[sum(part).String()] = part
	}
}

// override answers for a tag or a digest in the registry's place. A nil handler undoes that.
func (o *fakeOrigin) override(reference string, handler http.HandlerFunc) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.special[reference] = handler
}

// hold has the registry send half of a blob, and the rest of sent once the returned function is called.
func (o *fakeOrigin) hold(blob, sent string) (release func()) {
	gate := make(chan struct{})
	o.override(sum(blob).String(), func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(blob)))
		_, _ = io.WriteString(w, sent[:len(blob)/2])
		w.(http.Flusher).Flush()
		select {
		case <-gate:
			_, _ = io.WriteString(w, sent[len(blob)/2:])
		case <-r.Context().Done():
		}
	})
	release = sync.OnceFunc(func() { close(gate) })
	o.t.Cleanup(release)
	return release
}

// count returns how many of the requests that had a token contain a text.
func (o *fakeOrigin) count(text string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.Count(strings.Join(o.requests, "\n"), text)
}

func (o *fakeOrigin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch credential := r.Header.Get("Authorization"); {
	case credential != "" && credential != "Bearer anonymous":
		o.t.Errorf("upstream got the credential %q", credential)
	case r.URL.Path == "/token":
		_, _ = io.WriteString(w, `{"token":"anonymous"}`)
	case credential == "":
		scheme := map[bool]string{true: "http", false: "https"}[r.TLS == nil]
		w.Header().Set("WWW-Authenticate", `Bearer realm="`+scheme+"://"+r.Host+`/token"`)
		w.WriteHeader(http.StatusUnauthorized)
	default:
		o.answer(w, r)
	}
}

func (o *fakeOrigin) answer(w http.ResponseWriter, r *http.Request) {
	o.mu.Lock()
	o.requests = append(o.requests, r.Method+" "+r.RequestURI)
	content, found := o.content[path.Base(r.URL.Path)]
	special := o.special[path.Base(r.URL.Path)]
	o.mu.Unlock()
	switch {
	case special != nil:
		special(w, r)
	case !found:
		w.WriteHeader(http.StatusNotFound)
	default:
		w.Header().Set("Content-Type", ocispec.MediaTypeImageManifest)
		w.Header().Set("Docker-Content-Digest", sum(content).String())
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		_, _ = io.WriteString(w, content)
	}
}

// trust has a cache accept the registry's certificate and its loopback address.
func (o *fakeOrigin) trust(cache *Cache) *Cache {
	network := cache.upstream.network
	network.guarded.TLSClientConfig = o.Client().Transport.(*http.Transport).TLSClientConfig
	network.trusted.TLSClientConfig = network.guarded.TLSClientConfig
	network.checkAddress = func(netip.Addr) error { return nil }
	return cache
}

// node pulls this registry's images through a cache.
func (o *fakeOrigin) node(cache *Cache) client {
	o.t.Cleanup(func() { settle(o.t, cache) })
	return newClient(o.t, PullHandler(openLocal(o.t, o.t.TempDir()), cache), o.host())
}

// settle waits for downloads, which outlast their clients.
func settle(t *testing.T, cache *Cache) {
	t.Helper()
	waitFor(t, "downloads to end", func() bool {
		files, _ := cache.dir.files()
		return !slices.ContainsFunc(files, cacheFile.isDownload)
	})
}

func newCaching(t *testing.T, limit int64) (*fakeOrigin, *Cache, client) {
	origin := newOrigin(t, httptest.NewTLSServer)
	cache := origin.trust(NewCache(CacheOptions{Dir: t.TempDir(), Limit: limit}))
	return origin, cache, origin.node(cache)
}

func answerWith(status int, header http.Header) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), header)
		w.WriteHeader(status)
	}
}

func neverAnswer(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
