package kubeadm

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/test/must"
)

func TestForesee(t *testing.T) {
	var index strings.Builder
	add := func(name, release, arch string) {
		fmt.Fprintf(&index, "Package: %s\nVersion: %s\nArchitecture: %s\nFilename: %[1]s_%[2]s.deb\nDescription: One\n two\n\n", name, release, arch)
	}
	for _, name := range []string{"kubeadm", "kubelet", "kubectl"} {
		add(name, "1.34.11-1.1", "other")
		for _, release := range []string{"1.34.1-1.1", "1.34.10-1.1", "1.34.10-2.1", "1.34.9-1.1", "soon"} {
			add(name, release, runtime.GOARCH)
		}
	}
	add("kubernetes-cni", "1.7.1-1.1", runtime.GOARCH)
	add("cri-tools", "1.34.0-1.1", runtime.GOARCH)

	for asked, release := range map[string]string{"1.34": "1.34.10-2.1", "1.34.1": "1.34.1-1.1"} {
		bootstrap, err := New(Options{Config: config.Default(), Version: asked, Images: []string{"busybox"}}, nil)
		must.Succeed(t, err)
		patch, _, _ := strings.Cut(release, "-")
		deb := func(name string) string { return "https://pkgs.k8s.io/core:/stable:/v1.34/deb/" + name + ".deb" }
		image := func(name string) string { return "registry.k8s.io/kube-" + name + ":v" + patch }
		want := Forecast{
			Version:  patch,
			Packages: []string{deb("kubeadm_" + release), deb("kubelet_" + release), deb("kubectl_" + release), deb("kubernetes-cni_1.7.1-1.1")},
			Images:   []string{image("proxy"), "docker.io/library/busybox:latest", image("apiserver"), image("controller-manager"), image("scheduler")},
		}
		if diff := cmp.Diff(want, bootstrap.Foresee([]byte(index.String()))); diff != "" {
			t.Errorf("%s: %s", asked, diff)
		}
		if got := bootstrap.Foresee([]byte("<html>Sign in</html>")); got.Packages != nil || got.Version != asked {
			t.Errorf("from a page that is no index, got %+v", got)
		}
	}
}
