package programstest

import (
	"encoding/json"
	"io"
	"net/http"
	"path"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// The official images are in Docker's format.
const (
	indexType    = "application/vnd.docker.distribution.manifest.list.v2+json"
	manifestType = "application/vnd.docker.distribution.manifest.v2+json"
	configType   = "application/vnd.docker.container.image.v1+json"
	layerType    = "application/vnd.docker.image.rootfs.diff.tar.gzip"
)

// Image is for Linux on this host's architecture.
type Image struct {
	// Layers begins with the lowest.
	Layers []Layer
	Config ocispec.ImageConfig
}

type blob struct {
	ocispec.Descriptor
	write func(io.Writer) error
}

type registry struct {
	t     testing.TB
	tags  map[*regexp.Regexp]digest.Digest
	blobs map[digest.Digest]blob
}

// Registry serves images, each under a regular expression for REPOSITORY:TAG. Like registry.k8s.io, it lists
// several platforms for an image, and redirects requests for blobs.
func Registry(t testing.TB, images map[string]Image) http.Handler {
	t.Helper()
	r := registry{t, map[*regexp.Regexp]digest.Digest{}, map[digest.Digest]blob{}}
	for pattern, image := range images {
		r.tags[regexp.MustCompile("^"+pattern+"$")] = r.addImage(image).Digest
	}
	return r
}

func (r registry) addImage(image Image) ocispec.Descriptor {
	version := specs.Versioned{SchemaVersion: 2}
	platform := ocispec.Platform{OS: "linux", Architecture: runtime.GOARCH}
	manifest := ocispec.Manifest{
		Versioned: version, MediaType: manifestType,
		Config: r.addJSON(configType, ocispec.Image{Platform: platform, Config: image.Config}),
	}
	for _, layer := range image.Layers {
		manifest.Layers = append(manifest.Layers, r.add(layerType, layer.write))
	}
	own := r.addJSON(manifestType, manifest)
	own.Platform = &platform
	absent := ocispec.Descriptor{
		MediaType: manifestType, Digest: digest.FromString("absent"), Size: own.Size,
		Platform: &ocispec.Platform{OS: "windows", Architecture: runtime.GOARCH},
	}
	return r.addJSON(indexType, ocispec.Index{Versioned: version, MediaType: indexType, Manifests: []ocispec.Descriptor{absent, own}})
}

func (r registry) addJSON(mediaType string, value any) ocispec.Descriptor {
	return r.add(mediaType, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

func (r registry) add(mediaType string, write func(io.Writer) error) ocispec.Descriptor {
	hash := digest.SHA256.Digester()
	var size counter
	if err := write(io.MultiWriter(hash.Hash(), &size)); err != nil {
		r.t.Fatal(err)
	}
	self := ocispec.Descriptor{MediaType: mediaType, Digest: hash.Digest(), Size: int64(size)}
	r.blobs[self.Digest] = blob{self, write}
	return self
}

func (r registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	dir, reference := path.Split(request.URL.Path)
	if strings.HasSuffix(dir, "/blobs/") {
		http.Redirect(w, request, "/storage/"+reference, http.StatusTemporaryRedirect)
		return
	}
	id := digest.Digest(reference)
	repository := strings.TrimSuffix(strings.TrimPrefix(dir, "/v2/"), "/manifests/")
	for pattern, root := range r.tags {
		if pattern.MatchString(repository + ":" + reference) {
			id = root
		}
	}
	found, ok := r.blobs[id]
	if !ok {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Content-Type", found.MediaType)
	w.Header().Set("Content-Length", strconv.FormatInt(found.Size, 10))
	w.Header().Set("Docker-Content-Digest", id.String())
	if request.Method == http.MethodGet {
		_ = found.write(w) // The client sees a short body.
	}
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}
