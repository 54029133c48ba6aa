package registry

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"multipass-autoscaler/test/must"
)

// archive is a server of packages, and a cache that guests may ask for those below /debs.
type archive struct {
	*httptest.Server
	t         *testing.T
	dir       string
	downloads atomic.Int32
	cache     *Cache
	guestSide string
}

func newArchive(t *testing.T) *archive {
	a := &archive{t: t, dir: t.TempDir(), cache: NewCache(CacheOptions{Dir: t.TempDir(), Limit: roomy})}
	must.Succeed(t, os.Mkdir(filepath.Join(a.dir, "debs"), 0o700))
	a.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			a.downloads.Add(1)
		}
		http.FileServer(http.Dir(a.dir)).ServeHTTP(w, r)
	}))
	guestSide := httptest.NewServer(WithFiles(http.NotFoundHandler(), a.cache, []string{a.URL + "/debs"}))
	a.guestSide = guestSide.Listener.Addr().String()
	t.Cleanup(func() { guestSide.Close(); settle(t, a.cache); a.Close() })
	return a
}

func (a *archive) publish(name, content string, year int) {
	file := filepath.Join(a.dir, name)
	must.Succeed(a.t, os.WriteFile(file, []byte(content), 0o600))
	must.Succeed(a.t, os.Chtimes(file, time.Time{}, time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)))
}

// ask sends the request as it is written, and returns the content or else the status.
func (a *archive) ask(method, path string) string {
	conn, err := net.Dial("tcp", a.guestSide)
	must.Succeed(a.t, err)
	defer conn.Close()
	fmt.Fprintf(conn, "%s %s%s HTTP/1.1\r\nHost: archive\r\n\r\n", method, a.URL, path)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must.Succeed(a.t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return response.Status
	}
	content, err := io.ReadAll(response.Body)
	must.Succeed(a.t, err)
	return string(content)
}

func TestAFileIsFetchedOnceForEachVersionAndOutlastsItsServer(t *testing.T) {
	a := newArchive(t)
	a.publish("debs/a_1+b~c.deb", "first", 2020)
	a.publish("debs/empty", "", 2020)
	must.Succeed(t, a.cache.PrefetchFile(t.Context(), a.URL+"/debs/a_1+b~c.deb"))
	equal(t, "bytes downloaded", a.cache.Downloaded(), 5)
	equal(t, "content", a.ask("GET", "/debs/a_1+b~c.deb"), "first")
	equal(t, "downloads", a.downloads.Load(), 1)
	equal(t, "an empty file", a.ask("GET", "/debs/empty"), "")

	a.publish("debs/a_1+b~c.deb", "other", 2021)
	equal(t, "new content", a.ask("GET", "/debs/a_1+b~c.deb"), "other")
	equal(t, "a missing file", a.ask("GET", "/debs/none"), "404 Not Found")
	settle(t, a.cache)

	a.Close()
	equal(t, "content with no server", a.ask("GET", "/debs/a_1+b~c.deb"), "other")
	equal(t, "an unknown file", a.ask("GET", "/debs/none"), "502 Bad Gateway")
	listed, _, err := a.cache.List()
	if err != nil || len(listed) != 1 || listed[0].Name != Packages || listed[0].Size != 5 {
		t.Errorf("the cache lists %v, %v", listed, err)
	}
}

func TestGuestsGetOnlyFilesBelowAnOrigin(t *testing.T) {
	a := newArchive(t)
	a.publish("private", "private", 2020)
	a.publish("debs/a.deb", "a", 2020)
	for _, path := range []string{"/private", "/debs/../private", "/debs/%2e%2e/private", "/debs/..%2fprivate", "/debs/..;/private", "/debs2/a.deb", "/debs/a.deb?x"} {
		equal(t, path, a.ask("GET", path), "403 Forbidden")
	}
	equal(t, "PUT", a.ask("PUT", "/debs/a.deb"), "403 Forbidden")
	equal(t, "downloads", a.downloads.Load(), 0)
}

func TestANodeNeedsNoDownloadForAPrefetchedImage(t *testing.T) {
	origin, cache, node := newCaching(t, roomy)
	app := newImage("base", "top")
	origin.publish("1", app)
	must.Succeed(t, cache.PrefetchImage(t.Context(), origin.host()+"/team/app:1"))
	origin.Close()
	node.pull("1", app)
}
