package registry

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"multipass-autoscaler/test/must"
)

// testImage holds its parts as text.
type testImage struct {
	manifest, config string
	layers           []string
}

func newImage(layers ...string) testImage {
	var diffIDs []digest.Digest
	var described []descriptor
	for _, layer := range layers {
		diffIDs, described = append(diffIDs, sum(layer)), append(described, about(layer, ocispec.MediaTypeImageLayer))
	}
	config := toJSON(map[string]any{"os": "linux", "rootfs": ocispec.RootFS{Type: "layers", DiffIDs: diffIDs}})
	text := toJSON(map[string]any{"schemaVersion": 2, "config": about(config, ocispec.MediaTypeImageConfig), "layers": described})
	return testImage{text, config, layers}
}

func (i testImage) blobs() []string { return append([]string{i.config}, i.layers...) }

func (i testImage) parts() []string { return append(i.blobs(), i.manifest) }

func (i testImage) size() int64 { return int64(len(strings.Join(i.parts(), ""))) }

func (i testImage) on(system, architecture string) descriptor {
	entry := about(i.manifest, ocispec.MediaTypeImageManifest)
	entry.Platform = &ocispec.Platform{OS: system, Architecture: architecture}
	return entry
}

func indexOf(entries ...descriptor) string {
	return toJSON(map[string]any{"schemaVersion": 2, "manifests": entries})
}

func sum(content string) digest.Digest { return digest.FromString(content) }

func about(content, mediaType string) descriptor {
	return descriptor{MediaType: mediaType, Digest: sum(content), Size: int64(len(content))}
}

func toJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func gzipped(content string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, content)
	writer.Close()
	return packed.String()
}

// tarOf takes names and contents in turn. A content that starts with "-> " makes a symbolic link.
func tarOf(files ...string) string {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for i := 0; i < len(files); i += 2 {
		if target, ok := strings.CutPrefix(files[i+1], "-> "); ok {
			_ = writer.WriteHeader(&tar.Header{Name: files[i], Typeflag: tar.TypeSymlink, Linkname: target})
			continue
		}
		_ = writer.WriteHeader(&tar.Header{Name: files[i], Size: int64(len(files[i+1]))})
		_, _ = io.WriteString(writer, files[i+1])
	}
	writer.Close()
	return archive.String()
}

func blobPath(content string) string { return "blobs/sha256/" + sum(content).Encoded() }

func blobFiles(contents ...string) (files []string) {
	for _, content := range contents {
		files = append(files, blobPath(content), content)
	}
	return files
}

func named(name, text string) descriptor {
	entry := about(text, ocispec.MediaTypeImageManifest)
	entry.Annotations = map[string]string{"io.containerd.image.name": name}
	return entry
}

func ociArchive(index string, contents ...string) string {
	return tarOf(append(blobFiles(contents...), "index.json", index)...)
}

func (i testImage) archive(name string) string {
	return ociArchive(indexOf(named(name, i.manifest)), i.parts()...)
}

func openLocal(t *testing.T, stateDir string) *Local {
	t.Helper()
	local, err := OpenLocal(stateDir)
	must.Succeed(t, err)
	return local
}

func load(t *testing.T, local *Local, archive string) []Image {
	t.Helper()
	images, err := local.Import(t.Context(), strings.NewReader(archive))
	must.Succeed(t, err)
	return images
}

func names(images []Image) string {
	var all []string
	for _, image := range images {
		all = append(all, image.Name)
	}
	return strings.Join(all, " ")
}

func filesIn(dir string) (files []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		files = append(files, entry.Name())
	}
	return files
}

// client asks a handler over HTTP about the repository team/app of one registry.
type client struct {
	t             *testing.T
	url, registry string
}

func newClient(t *testing.T, handler http.Handler, registry string) client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return client{t, server.URL, registry}
}

type answer struct {
	status int
	header http.Header
	body   string
	// broken is the error that ended the body early.
	broken error
}

// start takes the names and values of headers in turn. A path is within the repository unless it starts with a slash.
func (c client) start(method, path, content string, headers ...string) *http.Response {
	c.t.Helper()
	if !strings.HasPrefix(path, "/") {
		path = "/v2/team/app/" + path
	}
	if c.registry != "" {
		path += "?ns=" + c.registry
	}
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(content))
	must.Succeed(c.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	must.Succeed(c.t, err)
	return response
}

func (c client) do(method, path, content string, headers ...string) answer {
	c.t.Helper()
	response := c.start(method, path, content, headers...)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(text), err}
}

func (c client) expect(status int, method, path, content string, headers ...string) answer {
	c.t.Helper()
	got := c.do(method, path, content, headers...)
	if got.status != status || got.broken != nil {
		c.t.Fatalf("%s %s: got %d %.200q (%v), want %d", method, path, got.status, got.body, got.broken, status)
	}
	return got
}

func blobURL(content string) string { return "blobs/" + sum(content).String() }

func manifestURL(content string) string { return "manifests/" + sum(content).String() }

func (c client) expectContent(path, want string) {
	c.t.Helper()
	if got := c.expect(http.StatusOK, http.MethodGet, path, "").body; got != want {
		c.t.Fatalf("GET %s: got %.200q, want %.200q", path, got, want)
	}
}

// pull does as containerd does.
func (c client) pull(reference string, want testImage) {
	c.t.Helper()
	header := c.expect(http.StatusOK, http.MethodHead, "manifests/"+reference, "").header
	if header.Get("Docker-Content-Digest") != sum(want.manifest).String() || header.Get("Content-Type") != ocispec.MediaTypeImageManifest {
		c.t.Fatalf("%s resolves to %v, want %s", reference, header, sum(want.manifest))
	}
	c.expectContent(manifestURL(want.manifest), want.manifest)
	for _, blob := range want.blobs() {
		c.expectContent(blobURL(blob), blob)
	}
}

func waitFor(t *testing.T, what string, done func() bool) {
	t.Helper()
	deadline := time.After(10 * time.Second)
	for tick := time.Tick(time.Millisecond); !done(); {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
