package registry

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"multipass-autoscaler/test/must"
)

const pushRegistry = "localhost:5001"

func newPushing(t *testing.T) (local *Local, docker, node client) {
	local = openLocal(t, t.TempDir())
	return local, newClient(t, PushHandler(local, pushRegistry), ""), newClient(t, PullHandler(local, nil), pushRegistry)
}

func (c client) beginUpload(query string) string {
	c.t.Helper()
	return c.expect(http.StatusAccepted, http.MethodPost, "blobs/uploads/"+query, "").header.Get("Location")
}

func digestQuery(content string) string { return "?digest=" + sum(content).String() }

func (c client) pushBlobs(blobs ...string) {
	c.t.Helper()
	for _, blob := range blobs {
		if c.do(http.MethodHead, blobURL(blob), "").status != http.StatusOK {
			c.expect(http.StatusCreated, http.MethodPut, c.beginUpload("")+digestQuery(blob), blob)
		}
	}
}

func (c client) push(reference string, image testImage) {
	c.t.Helper()
	c.pushBlobs(image.blobs()...)
	c.expect(http.StatusCreated, http.MethodPut, "manifests/"+reference, image.manifest)
}

func TestAPushedImageCanBePulledAndRemoved(t *testing.T) {
	local, docker, node := newPushing(t)
	app := newImage("layer", "")
	docker.expect(http.StatusOK, http.MethodGet, "/v2/", "")
	docker.push("1", app)
	for _, from := range []client{node, docker} {
		from.pull("1", app)
		from.pull(sum(app.manifest).String(), app)
	}
	docker.expectContent("tags/list", `{"name":"team/app","tags":["1"]}`)
	docker.expect(http.StatusNotFound, http.MethodHead, "/v2/other/"+manifestURL(app.manifest), "")
	docker.push("1", app)
	removed, err := local.Remove("localhost:5001/team/app:1")
	must.Succeed(t, err)
	equal(t, "image", removed, Image{"localhost:5001/team/app:1", sum(app.manifest).String(), app.size(), removed.Added, true})
	equal(t, "files", strings.Join(filesIn(local.dir), " "), catalogFile)
}

func TestEveryKindOfUpload(t *testing.T) {
	local, docker, _ := newPushing(t)
	docker.expect(http.StatusCreated, http.MethodPost, "blobs/uploads/"+digestQuery("single"), "single")

	chunked := docker.beginUpload("")
	docker.expect(http.StatusAccepted, http.MethodPatch, chunked, "chu", "Content-Range", "0-2")
	docker.expect(http.StatusRequestedRangeNotSatisfiable, http.MethodPatch, chunked, "ed", "Content-Range", "5-6")
	equal(t, "progress", docker.expect(http.StatusNoContent, http.MethodGet, chunked, "").header.Get("Range"), "0-2")
	docker.expect(http.StatusAccepted, http.MethodPatch, chunked, "nk", "Content-Range", "3-4")
	docker.expect(http.StatusCreated, http.MethodPut, chunked+digestQuery("chunked"), "ed")
	docker.expect(http.StatusNotFound, http.MethodPatch, chunked, "more")

	docker.expect(http.StatusCreated, http.MethodPost, "blobs/uploads/?from=other&mount="+sum("single").String(), "")
	streamed := docker.beginUpload("?from=other&mount=" + sum("streamed").String())
	docker.expect(http.StatusAccepted, http.MethodPatch, streamed, "streamed")
	docker.expect(http.StatusCreated, http.MethodPut, streamed+digestQuery("streamed"), "")

	docker.expect(http.StatusBadRequest, http.MethodPut, docker.beginUpload("")+digestQuery("right"), "wrong")
	for _, blob := range []string{"single", "chunked", "streamed"} {
		docker.expectContent(blobURL(blob), blob)
	}
	equal(t, "files", len(filesIn(local.dir)), 3)
}

func TestAnIndexTakesInTheImagesPushedByDigest(t *testing.T) {
	local, docker, node := newPushing(t)
	arm, amd := newImage("arm"), newImage("amd")
	docker.push(sum(arm.manifest).String(), arm)
	equal(t, "images", names(local.List()), "localhost:5001/team/app@"+sum(arm.manifest).String())
	docker.push(sum(amd.manifest).String(), amd)
	index := indexOf(arm.on("linux", "arm64"), amd.on("linux", "amd64"))
	docker.expect(http.StatusCreated, http.MethodPut, "manifests/1", index)
	equal(t, "images", names(local.List()), "localhost:5001/team/app:1")
	node.expectContent("manifests/1", index)
	node.pull(sum(amd.manifest).String(), amd)
}

func TestPushRefusesBadManifests(t *testing.T) {
	local, docker, _ := newPushing(t)
	app := newImage("layer")
	docker.pushBlobs(app.config)
	docker.expect(http.StatusNotFound, http.MethodPut, "manifests/1", app.manifest)
	docker.expect(http.StatusBadRequest, http.MethodPut, "manifests/1", `{"schemaVersion":1}`)
	docker.pushBlobs("layer")
	docker.expect(http.StatusRequestEntityTooLarge, http.MethodPut, "manifests/1", app.manifest+strings.Repeat(" ", maxManifestBytes))
	equal(t, "images", names(local.List()), "")
}

func TestPushShowsNoLoadedImage(t *testing.T) {
	local, docker, _ := newPushing(t)
	app := newImage("layer")
	load(t, local, app.archive("localhost:5001/team/app:1"))
	for _, path := range []string{"manifests/1", manifestURL(app.manifest), blobURL("layer")} {
		docker.expect(http.StatusNotFound, http.MethodHead, path, "")
		docker.expect(http.StatusNotFound, http.MethodGet, path, "")
	}
	docker.beginUpload("?from=team/app&mount=" + sum("layer").String())
	docker.expect(http.StatusNotFound, http.MethodPut, "manifests/2", app.manifest)
}

func TestPushRefusesBrowsers(t *testing.T) {
	_, docker, _ := newPushing(t)
	for _, host := range []string{"localhost", "LOCALHOST:5001", "127.0.0.1:5001", "[::1]:5001"} {
		docker.expect(http.StatusOK, http.MethodGet, "/v2/", "", "Host", host)
	}
	for _, host := range []string{"page.test:5001", "localhost.page.test", "192.0.2.1"} {
		docker.expect(http.StatusForbidden, http.MethodGet, "/v2/", "", "Host", host)
	}
	docker.expect(http.StatusForbidden, http.MethodPost, "blobs/uploads/", "", "Origin", "null")
}

func TestRemovalSparesAPushUntilItIsGivenUp(t *testing.T) {
	local, docker, node := newPushing(t)
	docker.push("old", newImage("shared"))
	app := newImage("shared", "new")
	docker.pushBlobs(append(app.blobs(), "never used")...)
	docker.expect(http.StatusAccepted, http.MethodPatch, docker.beginUpload(""), "never finished")
	_, err := local.Remove("localhost:5001/team/app:old")
	must.Succeed(t, err)
	docker.expect(http.StatusCreated, http.MethodPut, "manifests/1", app.manifest)

	local.mu.Lock()
	for held := range local.leases {
		local.leases[held] = time.Now().Add(-2 * pushPatience)
	}
	for _, paused := range local.uploads {
		paused.since = time.Now().Add(-2 * pushPatience)
	}
	local.mu.Unlock()
	local.tidy()
	equal(t, "files besides the catalog", len(filesIn(local.dir))-1, len(app.parts()))
	node.pull("1", app)
}
