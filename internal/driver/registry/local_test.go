package registry

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/test/must"
)

func holds(local *Local, content string) bool {
	_, err := os.Stat(filepath.Join(local.dir, stem(sum(content))+blobSuffix))
	return err == nil
}

func TestBlobsGoWithTheLastImageThatUsesThem(t *testing.T) {
	local, second := openLocal(t, t.TempDir()), newImage("base", "second")
	load(t, local, newImage("base", "first").archive("app:1"))
	load(t, local, newImage("base").archive("other:1"))
	loaded := load(t, local, second.archive("app:1"))[0]
	equal(t, "image", loaded, Image{"docker.io/library/app:1", sum(second.manifest).String(), second.size(), loaded.Added, false})
	equal(t, "holds the replaced layer", holds(local, "first"), false)

	removed, err := local.Remove("app:1")
	must.Succeed(t, err)
	equal(t, "removed", removed, loaded)
	equal(t, "holds the removed layer", holds(local, "second"), false)
	equal(t, "holds the shared layer", holds(local, "base"), true)
	for _, name := range []string{"app:1", "other", "Not A Name"} {
		if _, err := local.Remove(name); !errors.Is(err, ErrUnknownImage) {
			t.Errorf("removing %q: got %v", name, err)
		}
	}
}

func TestAnImageThatFailsItsTrialGivesItsNameBack(t *testing.T) {
	local, refused := openLocal(t, t.TempDir()), errors.New("refused")
	good := load(t, local, newImage("good").archive("app:1"))
	for _, name := range []string{"app:1", "new:1"} {
		_, err := local.Try(t.Context(), strings.NewReader(newImage("bad").archive(name)), func([]Image) error { return refused })
		if !errors.Is(err, refused) || !slices.Equal(local.List(), good) || !holds(local, "good") || holds(local, "bad") {
			t.Errorf("%s: got %v, and %v", name, err, local.List())
		}
	}
	_, err := local.Try(t.Context(), strings.NewReader(newImage("better").archive("app:1")), func([]Image) error { return nil })
	if err != nil || holds(local, "good") || !holds(local, "better") {
		t.Errorf("got %v, and %v", err, local.List())
	}
}

func TestOpenLocalKeepsImagesAndSweepsWhatAKillLeft(t *testing.T) {
	stateDir, app := t.TempDir(), newImage("layer")
	local := openLocal(t, stateDir)
	equal(t, "files before the first image", len(filesIn(stateDir)), 0)
	images := load(t, local, app.archive("team/app:1"))
	if info, _ := os.Stat(local.dir); runtime.GOOS != "windows" {
		equal(t, "mode", info.Mode().Perm(), 0o700)
	}
	must.Succeed(t, os.WriteFile(filepath.Join(local.dir, "loaded-1.image.tar"), nil, 0o600))
	before := filesIn(local.dir)
	for _, name := range []string{local.newIncoming().name, stem(sum("orphan")) + blobSuffix, ".catalog.json-1"} {
		must.Succeed(t, os.WriteFile(filepath.Join(local.dir, name), nil, 0o600))
	}
	matched := 0
	for _, pattern := range Files() {
		matches, _ := fs.Glob(os.DirFS(stateDir), pattern)
		matched += len(matches)
	}
	equal(t, "files that Files leaves out", len(filesIn(local.dir))-matched, 1)

	local = openLocal(t, stateDir)
	equal(t, "change", cmp.Diff(images, local.List())+cmp.Diff(before, filesIn(local.dir)), "")
	newClient(t, PullHandler(local, nil), "docker.io").pull("1", app)
}

func TestADamagedCatalogCostsNoBlobs(t *testing.T) {
	stateDir := t.TempDir()
	local := openLocal(t, stateDir)
	load(t, local, newImage("layer").archive("app:1"))
	must.Succeed(t, os.WriteFile(filepath.Join(local.dir, catalogFile), []byte("{"), 0o600))
	if _, err := OpenLocal(stateDir); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("got %v", err)
	}
	equal(t, "holds the layer", holds(local, "layer"), true)
}

func TestPullWithoutACache(t *testing.T) {
	local, app := openLocal(t, t.TempDir()), newImage("0123456789")
	load(t, local, app.archive("team/app:1"))
	node := newClient(t, PullHandler(local, nil), "docker.io")
	node.pull(sum(app.manifest).String(), app)
	equal(t, "range", node.expect(http.StatusPartialContent, http.MethodGet, blobURL("0123456789"), "", "Range", "bytes=7-").body, "789")
	node.expect(http.StatusRequestedRangeNotSatisfiable, http.MethodGet, blobURL("0123456789"), "", "Range", "bytes=11-")
	for _, path := range []string{"manifests/2", manifestURL("absent"), manifestURL(app.config), blobURL("absent")} {
		node.expect(http.StatusNotFound, http.MethodHead, path, "")
		node.expect(http.StatusNotFound, http.MethodGet, path, "")
	}
	node.expect(http.StatusMethodNotAllowed, http.MethodPut, "manifests/2", app.manifest)
	node.registry = "other.test"
	node.expect(http.StatusNotFound, http.MethodHead, "manifests/1", "")
}
