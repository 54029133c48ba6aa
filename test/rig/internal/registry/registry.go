//go:build linux

package registry

import (
	"net/http"
	"path"
	"strings"
	"sync"
)

// Registry is the read side of the OCI distribution API.
type Registry struct {
	dir string
	mu  sync.Mutex
	// parts holds manifests by reference, and every part by digest.
	parts     map[string]descriptor
	downloads map[string]int
}

// New returns an empty registry that keeps its files in the directory.
func New(dir string) *Registry {
	return &Registry{dir: dir, parts: map[string]descriptor{}, downloads: map[string]int{}}
}

// Add offers an image under a full reference. One without a tag answers to every tag.
func (r *Registry) Add(reference string, image Image) error {
	parts, err := store(r.dir, image)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.parts[reference] = parts.manifest
	for _, blob := range parts.blobs {
		r.parts[blob.Digest] = blob
	}
	return nil
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	rest := strings.TrimPrefix(request.URL.Path, "/v2/")
	if rest == "" {
		return
	}
	// The path is REPOSITORY/{manifests,blobs}/{TAG,DIGEST}. containerd tells a mirror in "ns" which registry it means.
	repository, name := path.Join(request.URL.Query().Get("ns"), path.Dir(path.Dir(rest))), path.Base(rest)
	part, ok := r.find(repository, name)
	if !ok {
		http.NotFound(w, request)
		return
	}
	if request.Method == http.MethodGet && part.MediaType == layerType {
		r.mu.Lock()
		r.downloads[part.Digest]++
		r.mu.Unlock()
	}
	w.Header().Set("Content-Type", part.MediaType)
	w.Header().Set("Docker-Content-Digest", part.Digest)
	http.ServeFile(w, request, part.path)
}

func (r *Registry) find(repository, name string) (descriptor, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	keys := []string{repository + ":" + name, repository}
	if isDigest := strings.Contains(name, ":"); isDigest {
		keys = []string{name}
	}
	for _, key := range keys {
		if part, ok := r.parts[key]; ok {
			return part, true
		}
	}
	return descriptor{}, false
}

// Downloads counts, by digest, the requests for layers since the last call.
func (r *Registry) Downloads() map[string]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	counts := r.downloads
	r.downloads = map[string]int{}
	return counts
}
