package kubeadm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/util/version"

	"multipass-autoscaler/internal/base/config"
)

// Install implements provider.Machines.
func (m *Machines) Install(ctx context.Context, vm string, group config.NodeGroup) error {
	for _, script := range m.installScripts(group) {
		if err := m.do(ctx, vm, script); err != nil {
			return err
		}
	}
	return nil
}

func (m *Machines) installScripts(group config.NodeGroup) []Script {
	scripts := []Script{{Name: "first-boot", Body: firstBootScript, AwaitsSSH: true}}
	if group.Join {
		scripts = append(scripts, m.install)
	}
	// Groups with and without mounts share a template.
	hasMounts := func(group config.NodeGroup) bool { return len(group.Mounts) > 0 }
	if hasMounts(group) || group.Join && m.config.Multipass.Clone && slices.ContainsFunc(m.config.NodeGroups, hasMounts) {
		scripts = append(scripts, Script{
			Name: "mount-support", Body: mountSupportScript, Files: map[string]string{"proxy.env": environmentFile(proxyEnv(m.config.Proxy))},
		})
	}
	return scripts
}

// Seal implements provider.Machines.
func (m *Machines) Seal(ctx context.Context, vm string) error {
	return m.do(ctx, vm, seal())
}

func seal() Script {
	return Script{Name: "seal", Body: sealScript, Files: map[string]string{"clone.cfg": cloneCloudConfig}}
}

// Recipe implements provider.Machines. It covers the scripts, so a new release renews the template.
func (m *Machines) Recipe(group config.NodeGroup) string {
	hash := sha256.New()
	userData, _ := m.userData(group) // Launch reports the error
	fmt.Fprintf(hash, "%q %q", group.Image, userData)
	if group.Join {
		for _, script := range append(m.installScripts(group), seal()) {
			fmt.Fprintf(hash, " %q %q %q %q", script.Body, script.Args, script.Env, script.Files) // fmt sorts maps
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

func newInstall(options Options) (Script, error) {
	cfg := options.Config
	release, err := version.ParseGeneric(options.Version)
	if err != nil || release.LessThan(version.MajorMinor(1, 31)) {
		return Script{}, fmt.Errorf("cannot make nodes for Kubernetes %q; 1.31 or newer is needed", options.Version)
	}
	images, err := fullNames(slices.Concat(options.Images, cfg.PreloadImages))
	if err != nil {
		return Script{}, err
	}
	files, err := installFiles(cfg)
	if err != nil {
		return Script{}, err
	}

	minor := fmt.Sprintf("%d.%d", release.Major(), release.Minor())
	packages := strings.TrimRight(cmp.Or(cfg.Mirrors.Kubernetes, "https://pkgs.k8s.io"), "/")
	env := map[string]string{
		"VERSION":        release.String(),
		"MINOR":          minor,
		"REPOSITORY":     packages + "/core:/stable:/v" + minor + "/deb/",
		"IMAGES_FROM":    cmp.Or(options.ImageRepository, "registry.k8s.io"),
		"SYSTEMD_CGROUP": strconv.FormatBool(cfg.Kubeadm.KubeletArgs["cgroup-driver"] != "cgroupfs"),
		"CNI_DIR":        "/etc/cni/net.d",
		"CNI_TEMPLATE":   "",
	}
	if options.BridgeNetwork {
		// Under /run, so that a reboot follows a Node's new pod range.
		env["CNI_DIR"], env["CNI_TEMPLATE"] = "/run/cni/net.d", "/etc/containerd/bridge.conflist.tmpl"
	}
	maps.Copy(env, proxyEnv(cfg.Proxy))
	return Script{Name: "install", Body: installScript, Args: images, Env: env, Files: files}, nil
}

// fullNames spells images as containerd does: nginx is docker.io/library/nginx:latest.
func fullNames(images []string) ([]string, error) {
	names := make([]string, len(images))
	for i, image := range images {
		name, err := reference.ParseDockerRef(image)
		if err != nil {
			return nil, fmt.Errorf("preloadImages: %q: %w", image, err)
		}
		names[i] = name.String()
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func installFiles(cfg *config.Config) (map[string]string, error) {
	files := map[string]string{
		"apt.sh":                          aptScript,
		"packages.sh":                     packagesScript,
		"containerd-1.toml":               containerd1Config,
		"containerd-2.toml":               containerd2Config,
		"rootfs/etc/containerd/proxy.env": environmentFile(proxyEnv(cfg.Proxy)),
	}
	for registry, mirror := range cfg.Mirrors.Registries {
		files["rootfs/etc/containerd/certs.d/"+registry+"/hosts.toml"] = fmt.Sprintf("[host.%q]\ncapabilities = [\"pull\", \"resolve\"]\n", mirror)
	}
	return files, fs.WalkDir(rootfs, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := rootfs.ReadFile(path)
		files[path] = string(content)
		return err
	})
}

// Downloads returns a script with no body that has the variables and files of scripts/install.sh, and
// so can download as that does.
func (m *Machines) Downloads() Script { return Script{Env: m.install.Env, Files: m.install.Files} }
