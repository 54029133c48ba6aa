//go:build linux

package rig

import (
	"context"
	_ "embed"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"multipass-autoscaler/test/rig/internal/guest"
	"multipass-autoscaler/test/rig/internal/registry"
)

// Mirror is the URL of the package repositories and the registry, for the host and for guests.
const Mirror = "http://" + guest.MirrorAddress

// Archive is the URL of a stand-in for Ubuntu's package archive.
type Archive string

// The archives differ in their containerd.
const (
	Containerd2 Archive = Mirror + "/ubuntu"
	Containerd1 Archive = Mirror + "/ubuntu-containerd1"
)

var (
	//go:embed settings.yaml
	settings string
	//go:embed settings-namespaces.yaml
	namespaceSettings string
	//go:embed settings-emulated.yaml
	emulatedSettings string
)

// Settings gives the keys that a configuration file needs on the rig. The last is "kubeadm".
func (r *Rig) Settings(archive Archive) string {
	if Real() {
		return r.mirrorSettings(archive) + emulatedSettings
	}
	return r.StandInSettings(archive)
}

// StandInSettings is Settings for the stand-in, whose guests run at the host's own speed, also beside real Multipass.
func (r *Rig) StandInSettings(archive Archive) string {
	text := r.mirrorSettings(archive) + namespaceSettings
	if Real() {
		return "multipass: {command: " + standInBesideReal + "}\n" + text
	}
	return text
}

func (r *Rig) mirrorSettings(archive Archive) string {
	return strings.NewReplacer("$VERSION", r.Kubernetes, "$ARCHIVE", string(archive), "$MIRROR", Mirror).Replace(settings)
}

// WriteImage writes an archive of an image that no registry has: busybox, with a static program at /ITS-NAME as its entry point.
func (r *Rig) WriteImage(w io.Writer, reference, program string) error {
	image, err := r.programImage("/"+filepath.Base(program), program)
	if err != nil {
		return err
	}
	return r.registry.WriteArchive(w, reference, image)
}

// PublishImage puts such an image into the registry, in place of any other of that name.
func (r *Rig) PublishImage(reference, program string) error {
	image, err := r.programImage("/"+filepath.Base(program), program)
	if err != nil {
		return err
	}
	return r.registry.Add(reference, image)
}

// PushImage sends such an image to another registry.
func (r *Rig) PushImage(ctx context.Context, url, repository, tag, program string) error {
	image, err := r.programImage("/"+filepath.Base(program), program)
	if err != nil {
		return err
	}
	return r.registry.Push(ctx, url+"/v2/"+repository, tag, image)
}

// LayerDownloads counts, by digest, how often the registry has sent each layer since the last call.
func (r *Rig) LayerDownloads() map[string]int { return r.registry.Downloads() }

func (r *Rig) programImage(path, program string) (registry.Image, error) {
	layer, err := r.registry.ProgramLayer(path, program)
	return registry.Image{Layers: append(layers("busybox"), layer), Entrypoint: []string{path}}, err
}

func (r *Rig) serveMirrors() error {
	if err := r.addStockImages(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(guest.MirrorAddress, "80"))
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(filepath.Join(home, "archive"))))
	mux.Handle("/v2/", r.registry)
	mux.HandleFunc("/snap-store", func(w http.ResponseWriter, _ *http.Request) {
		if r.storeClosed.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	r.link.Listener = listener
	go func() { _ = http.Serve(&r.link, mux) }() // It serves until the process ends.
	return nil
}

func (r *Rig) addStockImages() error {
	const k8s = "registry.k8s.io/"
	images := map[string]registry.Image{
		k8s + "etcd":            {Layers: layers("etcd", "etcdctl")},
		k8s + "coredns/coredns": {Layers: layers("busybox", "coredns"), Entrypoint: []string{"/coredns"}},
		k8s + "pause":           {Layers: layers("pause"), Entrypoint: []string{"/pause"}},
		k8s + "metrics-server/metrics-server:v0.8.1":       {Layers: layers("metrics-server"), Entrypoint: []string{"/metrics-server"}},
		"ghcr.io/flannel-io/flannel:v0.27.4":               {Layers: layers("busybox", "iptables", "flanneld"), Entrypoint: []string{"/opt/bin/flanneld"}},
		"docker.io/library/busybox":                        {Layers: layers("busybox"), Cmd: []string{"sh"}},
		"docker.io/library/python":                         {Layers: layers("busybox", "python"), Cmd: []string{"python3"}},
		"docker.io/library/traefik:v3.7.1":                 {Layers: layers("busybox", "traefik")},
		"docker.io/rancher/local-path-provisioner:v0.0.37": {Layers: layers("local-path-provisioner")},
	}
	for _, release := range r.Releases {
		for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
			images[k8s+name+":v"+release] = registry.Image{Layers: layers("busybox", name+"-"+release)}
		}
		images[k8s+"kube-proxy:v"+release] = registry.Image{Layers: layers("busybox", "iptables", "kube-proxy-"+release)}
	}
	var err error
	if program := os.Getenv("CLUSTER_AUTOSCALER"); program != "" {
		images[k8s+"autoscaling/cluster-autoscaler"], err = r.programImage("/cluster-autoscaler", program)
	}
	for reference, image := range images {
		err = errors.Join(err, r.registry.Add(reference, image))
	}
	return err
}

func layers(names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(home, "layers", name)
	}
	return paths
}
