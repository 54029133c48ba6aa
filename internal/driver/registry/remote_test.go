package registry

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"multipass-autoscaler/internal/base/config"
)

const remoteLayer = "the only layer"

func imageFor(architecture string) testImage {
	image := newImage(remoteLayer)
	image.config = toJSON(ocispec.Image{OS: "linux", Architecture: architecture})
	image.manifest = toJSON(manifest{
		SchemaVersion: 2, Config: about(image.config, ocispec.MediaTypeImageConfig),
		Layers: []descriptor{about(remoteLayer, ocispec.MediaTypeImageLayer)},
	})
	return image
}

func (o *fakeOrigin) directClient() *Client {
	client := NewClient(config.Default())
	client.upstream.network.trusted.Proxy = nil
	o.trust(&Cache{upstream: client.upstream})
	return client
}

func readRemote(t *testing.T, client *Client, name string) (string, error) {
	image, err := client.Open(t.Context(), name)
	if err != nil {
		return "", err
	}
	layer, err := image.OpenLayer(t.Context(), image.Layers[0])
	if err != nil {
		return "", err
	}
	defer layer.Close()
	content, err := io.ReadAll(layer)
	return string(content), err
}

func TestClientFollowsTokensAndRedirectsToOtherServers(t *testing.T) {
	image := imageFor(runtime.GOARCH)
	origin := newOrigin(t, httptest.NewTLSServer)
	storage := newOrigin(t, func(o http.Handler) *httptest.Server {
		return httptest.NewTLSServer(http.HandlerFunc(o.(*fakeOrigin).answer))
	})
	storage.publish("v1", image)
	for reference := range storage.content {
		origin.override(reference, answerWith(http.StatusTemporaryRedirect, http.Header{"Location": {storage.URL + "/" + reference}}))
	}
	for _, name := range []string{"app:v1", "app:moved@" + sum(image.manifest).String()} {
		got, err := readRemote(t, origin.directClient(), origin.host()+"/"+name)
		equal(t, name, fmt.Sprint(got, err), fmt.Sprint(remoteLayer, nil))
	}
}

func TestClientRefuses(t *testing.T) {
	image := imageFor(runtime.GOARCH)
	replace := func(part, with string) func(*fakeOrigin) {
		return func(o *fakeOrigin) {
			o.override(sum(part).String(), func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", ocispec.MediaTypeImageManifest)
				w.Header().Set("Docker-Content-Digest", sum(part).String())
				_, _ = io.WriteString(w, with)
			})
		}
	}
	publish := func(other testImage) func(*fakeOrigin) { return func(o *fakeOrigin) { o.publish("v1", other) } }
	for name, test := range map[string]struct {
		spoil func(*fakeOrigin)
		want  string
	}{
		"another manifest":      {replace(image.manifest, image.manifest+" "), "does not match its digest"},
		"another configuration": {replace(image.config, image.config+" "), "does not match its digest"},
		"another layer":         {replace(remoteLayer, strings.ToUpper(remoteLayer)), "does not match its digest"},
		"a longer layer":        {replace(remoteLayer, remoteLayer+"!"), "is larger than 14 bytes"},
		"another architecture":  {publish(imageFor("z80")), `it is for "linux/z80"`},
		"an index without ours": {publish(testImage{manifest: indexOf(image.on("linux", "z80"))}), "it has no build for linux/"},
		"a malformed digest":    {publish(testImage{manifest: `{"schemaVersion":2,"config":{"digest":"md5:0"}}`}), `the digest "md5:0"`},
		"silence":               {func(o *fakeOrigin) { o.override("v1", neverAnswer) }, "no answer came in time"},
		"a stalled layer":       {func(o *fakeOrigin) { o.hold(remoteLayer, remoteLayer) }, "the download has stalled"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			origin := newOrigin(t, httptest.NewTLSServer)
			origin.publish("v1", image)
			test.spoil(origin)
			client := origin.directClient()
			client.upstream.resolveTimeout, client.upstream.stallTimeout = 3*time.Second, 3*time.Second
			if _, err := readRemote(t, client, origin.host()+"/app:v1"); !strings.Contains(fmt.Sprint(err), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}

func TestClientAsksOnlyTheMirror(t *testing.T) {
	origin, mirror := newOrigin(t, httptest.NewTLSServer), newOrigin(t, httptest.NewServer)
	origin.publish("v1", imageFor(runtime.GOARCH))
	client := origin.directClient()
	client.upstream.mirrors = map[string]string{origin.host(): mirror.URL}
	if _, err := readRemote(t, client, origin.host()+"/app:v1"); !strings.Contains(fmt.Sprint(err), mirror.host()) {
		t.Errorf("got %v, want the mirror's failure", err)
	}
}
