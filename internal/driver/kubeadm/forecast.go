package kubeadm

import (
	"bufio"
	"bytes"
	"cmp"
	"net/textproto"
	"runtime"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// Forecast is most of what a new control plane will download, in the order in which it does. It is for fetching ahead:
// the guest chooses, and checks, by itself.
type Forecast struct {
	// Version is that of Kubernetes, with its patch number.
	Version string
	// Packages are URLs.
	Packages, Images []string
}

// IndexURL is that of the list of packages from which Foresee works.
func (b *Bootstrap) IndexURL() string { return b.install.Env["REPOSITORY"] + "Packages" }

// Foresee leaves out the images whose tags only kubeadm knows.
func (b *Bootstrap) Foresee(index []byte) (f Forecast) {
	env, packages := b.install.Env, readIndex(index)
	newest := func(name, prefix string) textproto.MIMEHeader {
		i := slices.IndexFunc(packages, func(p textproto.MIMEHeader) bool {
			return p.Get("Package") == name && strings.HasPrefix(p.Get("Version"), prefix)
		})
		if i < 0 {
			return nil
		}
		f.Packages = append(f.Packages, env["REPOSITORY"]+packages[i].Get("Filename"))
		return packages[i]
	}
	prefix := env["VERSION"] + "-"
	if env["VERSION"] == env["MINOR"] {
		prefix = env["MINOR"] + "."
	}
	kubeadm := newest("kubeadm", prefix)
	if kubeadm == nil {
		return Forecast{Version: env["VERSION"], Images: b.install.Args}
	}
	newest("kubelet", prefix)
	newest("kubectl", prefix)
	newest("kubernetes-cni", "")
	if strings.Contains(kubeadm.Get("Depends"), "cri-tools") {
		newest("cri-tools", "")
	}
	f.Version, _, _ = strings.Cut(kubeadm.Get("Version"), "-")
	image := func(name string) string { return env["IMAGES_FROM"] + "/" + name + ":v" + f.Version }
	f.Images = slices.Concat([]string{image("kube-proxy")}, b.install.Args,
		[]string{image("kube-apiserver"), image("kube-controller-manager"), image("kube-scheduler")})
	return f
}

// readIndex returns the packages for this host's architecture, the newest first. An index is written like a mail's header.
func readIndex(index []byte) (packages []textproto.MIMEHeader) {
	reader := textproto.NewReader(bufio.NewReader(bytes.NewReader(index)))
	for more := true; more; {
		entry, err := reader.ReadMIMEHeader()
		if _, odd := version.ParseGeneric(entry.Get("Version")); odd == nil && entry.Get("Architecture") == runtime.GOARCH {
			packages = append(packages, entry)
		}
		more = err == nil
	}
	slices.SortFunc(packages, func(a, b textproto.MIMEHeader) int {
		order, _ := version.MustParseGeneric(b.Get("Version")).Compare(a.Get("Version")) // Both have been parsed.
		return cmp.Or(order, strings.Compare(b.Get("Version"), a.Get("Version")))
	})
	return packages
}
