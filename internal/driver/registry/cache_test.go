package registry

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"multipass-autoscaler/test/must"
)

const roomy = 1 << 30

func caches(cache *Cache, content string) bool {
	_, err := os.Stat(cache.dir.join(stem(sum(content)) + blobSuffix))
	return err == nil
}

func TestAnImageIsFetchedOnceAndAMovedTagIsSeen(t *testing.T) {
	origin, _, node := newCaching(t, roomy)
	first, second := newImage("base", ""), newImage("base", "top")
	origin.publish("1", first)
	node.pull("1", first)
	node.pull("1", first)
	node.expect(http.StatusOK, http.MethodGet, "manifests/1", "", "Authorization", "Basic secret")
	equal(t, "downloads", origin.count("GET"), 4)
	origin.publish("1", second)
	node.pull("1", second)
	equal(t, "downloads", origin.count("GET"), 7)
}

func TestALocalImageWins(t *testing.T) {
	origin, cache, _ := newCaching(t, roomy)
	local, own := openLocal(t, t.TempDir()), newImage("own")
	origin.publish("1", newImage("public"))
	load(t, local, own.archive(origin.host()+"/team/app:1"))
	newClient(t, PullHandler(local, cache), origin.host()).pull("1", own)
	equal(t, "requests", origin.count("/v2/"), 0)
}

func TestTheLastKnownDigestServesUnlessUpstreamRefuses(t *testing.T) {
	origin, cache, node := newCaching(t, roomy)
	app := newImage("layer")
	origin.publish("1", app)
	node.pull("1", app)
	for _, refusal := range []struct {
		answer http.HandlerFunc
		want   int
	}{
		{answerWith(http.StatusNotFound, nil), http.StatusNotFound},
		{answerWith(http.StatusUnauthorized, nil), http.StatusForbidden},
		{answerWith(http.StatusForbidden, nil), http.StatusForbidden},
		{answerWith(http.StatusUnauthorized, http.Header{"Www-Authenticate": {"Basic"}}), http.StatusForbidden},
	} {
		origin.override("1", refusal.answer)
		origin.override(sum("private").String(), refusal.answer)
		node.expect(refusal.want, http.MethodHead, "manifests/1", "")
		node.expect(refusal.want, http.MethodGet, blobURL("private"), "")
	}
	cache.upstream.resolveTimeout = 100 * time.Millisecond
	for _, outage := range []http.HandlerFunc{answerWith(http.StatusTooManyRequests, nil), answerWith(http.StatusBadGateway, nil), neverAnswer} {
		origin.override("1", outage)
		node.pull("1", app)
	}
	origin.Close()
	node.pull("1", app)
	node.expect(http.StatusBadGateway, http.MethodHead, "manifests/2", "")
}

func TestAMirrorIsAskedBeforeTheRegistry(t *testing.T) {
	origin, mirror := newOrigin(t, httptest.NewTLSServer), newOrigin(t, httptest.NewServer)
	mirrored, direct := newImage("mirrored"), newImage("direct")
	mirror.publish("1", mirrored)
	origin.publish("2", direct)
	for _, path := range []string{"/hub", "/hub/v2/"} {
		node := origin.node(origin.trust(NewCache(CacheOptions{Dir: t.TempDir(), Limit: roomy, Mirrors: map[string]string{origin.host(): mirror.URL + path}})))
		node.pull("1", mirrored)
		node.pull("2", direct)
	}
	equal(t, "resolved at the mirror", mirror.count("HEAD /hub/v2/team/app/manifests/1?ns=127.0.0.1"), 2)
	equal(t, "resolved at the registry", origin.count("manifests/1"), 0)
}

func TestTheLeastRecentlyUsedIsEvicted(t *testing.T) {
	origin, cache, node := newCaching(t, 250)
	a, b, c, huge := strings.Repeat("a", 100), strings.Repeat("b", 100), strings.Repeat("c", 100), strings.Repeat("h", 251)
	origin.publish("1", newImage(a, b, c, huge))
	for _, blob := range []string{a, b, a, c} {
		node.expect(http.StatusOK, http.MethodHead, blobURL(blob), "")
		node.expectContent(blobURL(blob), blob)
		settle(t, cache)
	}
	node.expect(http.StatusNotFound, http.MethodHead, blobURL(huge), "")
	node.expect(http.StatusNotFound, http.MethodGet, blobURL(huge), "")
	equal(t, "cached", [3]bool{caches(cache, a), caches(cache, b), caches(cache, c)}, [3]bool{true, false, true})
}

func TestAHugeManifestIsNotFetched(t *testing.T) {
	origin, cache, node := newCaching(t, roomy)
	app := newImage("layer")
	app.manifest += strings.Repeat(" ", maxManifestBytes)
	origin.publish("1", app)
	node.expect(http.StatusBadGateway, http.MethodHead, "manifests/1", "")
	node.expect(http.StatusBadGateway, http.MethodGet, manifestURL(app.manifest), "")
	equal(t, "cached", caches(cache, app.manifest), false)
}

func TestABlobDamagedOnDiskIsFetchedAgain(t *testing.T) {
	origin, cache, node := newCaching(t, roomy)
	origin.publish("1", newImage("layer"))
	node.expectContent(blobURL("layer"), "layer")
	for _, damaged := range []string{"LAYER", "lay", ""} {
		settle(t, cache)
		must.Succeed(t, os.WriteFile(cache.dir.join(stem(sum("layer"))+blobSuffix), []byte(damaged), 0o600))
		if got := node.do(http.MethodGet, blobURL("layer"), ""); got.status == http.StatusOK && got.broken == nil {
			t.Errorf("got %q as a whole blob", got.body)
		}
		node.expectContent(blobURL("layer"), "layer")
	}
}

func TestADirectoryThatCannotBeWrittenSendsNodesDirect(t *testing.T) {
	origin, file := newOrigin(t, httptest.NewTLSServer), filepath.Join(t.TempDir(), "file")
	must.Succeed(t, os.WriteFile(file, nil, 0o600))
	origin.publish("1", newImage("layer"))
	origin.node(origin.trust(NewCache(CacheOptions{Dir: file, Limit: roomy}))).expect(http.StatusBadGateway, http.MethodGet, blobURL("layer"), "")
}

func TestListAndClear(t *testing.T) {
	origin, cache, node := newCaching(t, roomy)
	tagged, pinned := newImage("shared", "tagged"), newImage("shared", "pinned")
	index := indexOf(tagged.on("linux", "arm64"), newImage("never pulled").on("linux", "s390x"))
	origin.publish("arm64", tagged)
	origin.publish("1", testImage{manifest: index})
	origin.publish("2", pinned)
	began := time.Now().Add(-time.Second)
	node.expectContent("manifests/1", index)
	node.expectContent(manifestURL(tagged.manifest), tagged.manifest)
	for _, blob := range tagged.blobs() {
		node.expectContent(blobURL(blob), blob)
	}
	node.pull(sum(pinned.manifest).String(), pinned)
	settle(t, cache)
	must.Succeed(t, os.WriteFile(cache.dir.join("notes.blob"), []byte("the user's"), 0o600))

	images, total, err := cache.List()
	if err != nil || len(images) != 2 || images[0].Used.Before(began) {
		t.Fatalf("got %v, %v", images, err)
	}
	equal(t, "by tag", images[0], Cached{origin.host() + "/team/app:1", tagged.size() + int64(len(index)), images[0].Used})
	equal(t, "by digest", images[1], Cached{origin.host() + "/team/app@" + sum(pinned.manifest).String(), pinned.size(), images[1].Used})
	freed, err := cache.Clear()
	must.Succeed(t, err)
	equal(t, "freed", freed, total)
	equal(t, "files", strings.Join(filesIn(cache.dir.path), " "), "cache.lock notes.blob")
	node.pull("2", pinned)
}

func TestAnUnusedCacheCreatesNothing(t *testing.T) {
	parent := t.TempDir()
	cache := NewCache(CacheOptions{Dir: filepath.Join(parent, "cache")})
	_, _, err := cache.List()
	must.Succeed(t, err)
	_, err = cache.Clear()
	must.Succeed(t, err)
	equal(t, "files", len(filesIn(parent)), 0)
}
