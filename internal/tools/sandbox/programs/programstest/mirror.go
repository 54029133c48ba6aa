// Package programstest stands in for the registries that the sandbox's programs come from.
package programstest

import (
	"net/http/httptest"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const releaseTag = `:v1\.\d+\.\d+`

// Mirror serves local files, by the names of their programs, as the images of registry.k8s.io until the test ends.
func Mirror(t testing.TB, programs map[string]string) (url string) {
	t.Helper()
	server := httptest.NewServer(Registry(t, Official(programs)))
	t.Cleanup(server.Close)
	return server.URL
}

// Official lays local files out as the Dockerfiles of their programs do.
func Official(programs map[string]string) map[string]Image {
	base := Layer{{Name: "etc/passwd", Text: "root:x:0:0::/root:/sbin/nologin\n"}}
	images := map[string]Image{}
	for name, path := range programs {
		installed := Layer{{Name: "usr/local/bin/" + name, Source: path}}
		switch name {
		case "etcd":
			images[`etcd:3\.6\.\d+-0`] = Image{Layers: []Layer{base, installed, {{Name: "usr/local/bin/etcdctl"}}}}
		case "cluster-autoscaler":
			images["autoscaling/"+name+releaseTag] = Image{
				Layers: []Layer{base, {{Name: name, Source: path}}},
				Config: ocispec.ImageConfig{Cmd: []string{"/" + name}},
			}
		default:
			images[name+releaseTag] = Image{
				Layers: []Layer{base, installed, {{Name: "go-runner"}}},
				Config: ocispec.ImageConfig{Entrypoint: []string{"/go-runner"}},
			}
		}
	}
	return images
}
