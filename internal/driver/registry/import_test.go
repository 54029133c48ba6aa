package registry

import (
	"context"
	"errors"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"multipass-autoscaler/test/must"
)

func dockerIndex(config string, tags []string, layers ...string) string {
	return toJSON([]dockerImage{{config, tags, layers}})
}

func refNamed(name string, image testImage) string {
	entry := about(image.manifest, ocispec.MediaTypeImageManifest)
	entry.Annotations = map[string]string{ocispec.AnnotationRefName: name}
	return ociArchive(indexOf(entry), image.parts()...)
}

func TestImportTakesWhatToolsWrite(t *testing.T) {
	const name = "docker.io/team/app:1"
	tags := []string{"team/app:1"}
	app, other, attestation := newImage("base", "top"), newImage("other"), newImage("provenance")
	twice, packed := newImage("base", "base"), gzipped("top")
	index := indexOf(other.on("linux", "s390x"), newImage("absent").on("linux", "riscv64"), app.on("linux", "arm64"), attestation.on("unknown", "unknown"))
	native, foreign := app.on("linux", runtime.GOARCH), other.on("linux", "s390x")
	native.Annotations, foreign.Annotations = named(name, "").Annotations, named(name, "").Annotations

	for title, test := range map[string]struct {
		archive, names string
		// root is empty if the manifest has to be made.
		root  string
		blobs []string
	}{
		"an OCI layout":         {app.archive(name), name, app.manifest, app.parts()},
		"compressed with gzip":  {gzipped(app.archive("team/app:1")), name, app.manifest, app.parts()},
		"Podman's OCI layout":   {refNamed(name, app), name, app.manifest, app.parts()},
		"an index with gaps":    {ociArchive(indexOf(named(name, index)), append(app.parts(), index, other.manifest, other.config)...), name, index, app.parts()},
		"a name per platform":   {ociArchive(indexOf(native, foreign), append(app.parts(), other.parts()...)...), name, app.manifest, app.parts()},
		"several OCI images":    {ociArchive(indexOf(named(name, app.manifest), named("b", other.manifest), about("unnamed", "")), append(app.parts(), other.parts()...)...), "docker.io/library/b:latest " + name, app.manifest, app.parts()},
		"Docker's old layout":   {tarOf("./a/layer.tar", "base", "b/layer.tar", "top", "b/VERSION", "1.0", "c.json", app.config, "manifest.json", dockerIndex("c.json", []string{"team/app:1", "team/app:2"}, "a/layer.tar", "b/layer.tar")), name + " docker.io/team/app:2", "", app.blobs()},
		"a symlinked duplicate": {tarOf("b/layer.tar", "-> ../a/layer.tar", "a/layer.tar", "base", "c.json", twice.config, "manifest.json", dockerIndex("c.json", tags, "a/layer.tar", "b/layer.tar")), name, "", twice.blobs()},
		"compressed layers":     {tarOf("manifest.json", dockerIndex("sha256:c", tags, "a.tar", "b.tar.gz"), "sha256:c", app.config, "a.tar", "base", "b.tar.gz", packed), name, "", []string{app.config, "base", packed}},
		"Docker's OCI layout": {
			tarOf(append(blobFiles(app.parts()...), "index.json", indexOf(named(name, app.manifest)), "manifest.json", dockerIndex(blobPath(app.config), tags, blobPath("base"), blobPath("top")))...),
			name, app.manifest, app.parts(),
		},
	} {
		t.Run(title, func(t *testing.T) {
			local := openLocal(t, t.TempDir())
			equal(t, "imported", names(load(t, local, test.archive)), test.names)
			equal(t, "listed", names(local.List()), test.names)
			node := newClient(t, PullHandler(local, nil), "docker.io")
			root := node.expect(http.StatusOK, http.MethodGet, "manifests/1", "").body
			if test.root != "" {
				equal(t, "root", root, test.root)
			}
			for _, blob := range test.blobs {
				node.expectContent(blobURL(blob), blob)
				if test.root == "" && !strings.Contains(root, sum(blob).String()) {
					t.Errorf("%s lacks %q", root, blob)
				}
			}
			equal(t, "has a gzip layer", strings.Contains(root, "tar+gzip"), title == "compressed layers")
			for _, file := range filesIn(local.dir) {
				if file != catalogFile && !strings.HasSuffix(file, blobSuffix) {
					t.Errorf("%s was left", file)
				}
			}
		})
	}
}

func TestImportRefusesABadArchiveAndChangesNothing(t *testing.T) {
	app := newImage(strings.Repeat("layer", 1000))
	whole, layer, tags := app.archive("app:1"), app.layers[0], []string{"app:1"}
	docker := func(tags []string, files ...string) string {
		return tarOf(append(files, "c.json", app.config, "manifest.json", dockerIndex("c.json", tags, "l.tar"))...)
	}
	attestation := newImage("provenance")
	index := indexOf(app.on("linux", "arm64"), attestation.on("unknown", "unknown"))
	packed := gzipped(whole)
	for title, test := range map[string]struct{ archive, cause string }{
		"nothing":                {"", "it is empty"},
		"a word":                 {"hello", "not a tar file"},
		"text":                   {strings.Repeat("hello\n", 200), "not a tar file"},
		"another tar":            {tarOf("etc/passwd", "root"), "no manifest.json or index.json"},
		"cut within a file":      {whole[:3000], "cut short"},
		"cut between files":      {whole[:1024], "cut short"},
		"cut gzip":               {packed[:len(packed)-4], "cut short"},
		"a wrong gzip checksum":  {packed[:len(packed)-8] + "12345678", "corrupt"},
		"a missing OCI layer":    {ociArchive(indexOf(named("app:1", app.manifest)), app.manifest, app.config), "layer " + sum(layer).String() + " is missing"},
		"a missing manifest":     {ociArchive(indexOf(named("app:1", app.manifest))), "manifest " + sum(app.manifest).String() + " is missing"},
		"only an attestation":    {ociArchive(indexOf(named("app:1", index)), append(attestation.parts(), index)...), "every platform"},
		"a corrupt OCI layer":    {strings.Replace(whole, "layerlayer", "layerLAYER", 1), blobPath(layer) + `" is corrupt`},
		"a missing Docker layer": {docker(tags), `layer "l.tar" is missing`},
		"a loop of links":        {docker(tags, "l.tar", "-> l.tar"), `layer "l.tar" is missing`},
		"a corrupt Docker layer": {docker(tags, "l.tar", "wrong"), `layer "l.tar" is corrupt`},
		"a corrupt gzip layer":   {docker(tags, "l.tar", gzipped("wrong")), `layer "l.tar" is corrupt`},
		"a corrupt index":        {tarOf("index.json", "{"), `"index.json" is corrupt`},
		"a bad name":             {docker([]string{"App:1"}, "l.tar", layer), `"App:1" is not an image name`},
		"no name":                {docker(nil, "l.tar", layer), "docker save -o FILE app:1.0"},
		"only a tag":             {refNamed("latest", app), "docker save -o FILE app:1.0"},
	} {
		t.Run(title, func(t *testing.T) {
			stateDir := t.TempDir()
			local := openLocal(t, stateDir)
			refuse := func() {
				_, err := local.Import(t.Context(), strings.NewReader(test.archive))
				if !errors.Is(err, ErrBadArchive) || !strings.Contains(err.Error(), test.cause) {
					t.Fatalf("got %v, want a bad archive with %q", err, test.cause)
				}
			}
			refuse()
			equal(t, "files in a new state directory", len(filesIn(stateDir)), 0)
			images, files := load(t, local, whole), filesIn(local.dir)
			refuse()
			equal(t, "change", cmp.Diff(images, local.List())+cmp.Diff(files, filesIn(local.dir)), "")
		})
	}
}

func TestImportDoesNotBlameTheArchiveForItsSource(t *testing.T) {
	local, archive := openLocal(t, t.TempDir()), newImage("layer").archive("app:1")
	failure := errors.New("docker save failed")
	_, err := local.Import(t.Context(), io.MultiReader(strings.NewReader(archive), iotest.ErrReader(failure)))
	equal(t, "error", err, failure)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = local.Import(ctx, strings.NewReader(archive))
	equal(t, "error", err, context.Canceled)
	equal(t, "images", names(local.List()), "")
}

func TestRemovalSparesAnImportUnderWay(t *testing.T) {
	local, app := openLocal(t, t.TempDir()), newImage("shared", "new")
	load(t, local, newImage("shared").archive("old:1"))
	archive := app.archive("team/app:1")
	removeMidway := readerFunc(func([]byte) (int, error) {
		_, err := local.Remove("old:1")
		must.Succeed(t, err)
		return 0, io.EOF
	})
	_, err := local.Import(t.Context(), io.MultiReader(strings.NewReader(archive[:4096]), removeMidway, strings.NewReader(archive[4096:])))
	must.Succeed(t, err)
	newClient(t, PullHandler(local, nil), "docker.io").pull("1", app)
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
