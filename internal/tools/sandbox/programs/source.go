package programs

import (
	"path"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const (
	// KubernetesVersion is the release that is fetched.
	KubernetesVersion = "1.34.3"
	// etcdImage is the one that kubeadm of that release runs.
	etcdImage = "registry.k8s.io/etcd:3.6.5-0"
)

// source says where a program is published.
type source struct {
	name, image string
	// path is the program's place in the image.
	path string
}

func official(name string) source {
	image := "registry.k8s.io/" + name + ":v" + KubernetesVersion
	if name == etcd {
		image = etcdImage
	}
	return source{name, image, "/usr/local/bin/" + name}
}

// places lists where to look. Only the autoscaler's image is the user's choice, and may be laid out in another way.
func (s source) places(image ocispec.ImageConfig) []string {
	places := []string{s.path}
	words := strings.Fields(strings.Join(slices.Concat(image.Entrypoint, image.Cmd), " "))
	if s.name != autoscaler || len(words) == 0 {
		return places
	}
	// The first word may be a wrapper, such as /go-runner or a shell.
	named := slices.IndexFunc(words, func(word string) bool { return path.Base(word) == s.name })
	switch command := words[max(named, 0)]; {
	case command == s.path:
	case path.IsAbs(command):
		places = append(places, command)
	case strings.Contains(command, "/"):
		places = append(places, path.Join("/", image.WorkingDir, command))
	default:
		for dir := range strings.SplitSeq(searchPath(image.Env), ":") {
			places = append(places, path.Join("/", dir, command))
		}
	}
	return places
}

func searchPath(environment []string) string {
	for _, variable := range environment {
		if dirs, ok := strings.CutPrefix(variable, "PATH="); ok {
			return dirs
		}
	}
	return "/usr/local/bin:/usr/bin:/bin"
}
