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
	"multipass-autoscaler/internal/driver/guest"
)

// Install implements provider.Bootstrap.
func (b *Bootstrap) Install(ctx context.Context, vm string, group config.NodeGroup) error {
	for _, script := range b.installScripts(group) {
		if err := b.do(ctx, vm, script); err != nil {
			return err
		}
	}
	return nil
}

func (b *Bootstrap) installScripts(group config.NodeGroup) []guest.Script {
	scripts := []guest.Script{script("first-boot")}
	scripts[0].AwaitsSSH = true
	if group.Join {
		scripts = append(scripts, b.install)
	}
	if group.Join && group.Network != "" {
		scripts = append(scripts, b.bridge())
	}
	// Groups with and without mounts share a template.
	hasMounts := func(group config.NodeGroup) bool { return len(group.Mounts) > 0 }
	if hasMounts(group) || group.Join && b.Config.Multipass.Clone && slices.ContainsFunc(b.Config.NodeGroups, hasMounts) {
		support := script("mount-support")
		support.Files["proxy.env"] = environmentFile(proxyEnv(b.Config.Proxy))
		scripts = append(scripts, support)
	}
	return scripts
}

func (b *Bootstrap) bridge() guest.Script {
	bridge := script("bridge", "node-address.sh", "close-bridge.sh")
	bridge.Env = map[string]string{"FIND_ADDRESS": guest.FindBridgedAddress, "PODS": ""}
	if b.OwnPodNetwork {
		bridge.Env["PODS"] = b.Ranges.Pods
	}
	return bridge
}

// Seal implements provider.Bootstrap.
func (b *Bootstrap) Seal(ctx context.Context, vm string) error { return b.do(ctx, vm, seal()) }

func seal() guest.Script { return script("seal", "clone.cfg") }

// Recipe implements provider.Bootstrap. It covers the scripts, so a new release renews the template.
func (b *Bootstrap) Recipe(group config.NodeGroup) string {
	hash := sha256.New()
	if b.Config.Bridged() {
		group.Network = "any" // Each host has its own templates, and their disks do not say which it is.
	}
	fmt.Fprintf(hash, "%q %#v %q %q", group.Image, map[string]any(group.CloudInit), b.Config.Mirrors.Ubuntu, b.Config.Proxy) // fmt sorts maps
	if group.Join {
		for _, script := range append(b.installScripts(group), seal()) {
			fmt.Fprintf(hash, " %q %q %q %q", script.Body, script.Args, script.Env, script.Files)
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

func newInstall(options Options) (guest.Script, error) {
	cfg := options.Config
	release, err := version.ParseGeneric(options.Version)
	if err != nil || release.LessThan(version.MajorMinor(1, 31)) {
		return guest.Script{}, fmt.Errorf("cannot make nodes for Kubernetes %q; 1.31 or newer is needed", options.Version)
	}
	images, err := fullNames(slices.Concat(options.Images, cfg.PreloadImages))
	if err != nil {
		return guest.Script{}, err
	}
	install := script("install", "apt.sh", "packages.sh", "containerd-1.toml", "containerd-2.toml")
	if err := addRootFiles(install.Files, cfg); err != nil {
		return guest.Script{}, err
	}
	addRegistries(install, cfg)

	minor := fmt.Sprintf("%d.%d", release.Major(), release.Minor())
	env := map[string]string{
		"VERSION":        release.String(),
		"MINOR":          minor,
		"REPOSITORY":     cfg.Mirrors.Packages() + "/core:/stable:/v" + minor + "/deb/",
		"ARCHIVES":       strings.Join(cfg.Mirrors.Archives(), " "),
		"HOST_CACHE":     "",
		"IMAGES_FROM":    cmp.Or(options.ImageRepository, "registry.k8s.io"),
		"SYSTEMD_CGROUP": strconv.FormatBool(cfg.Kubeadm.KubeletArgs["cgroup-driver"] != "cgroupfs"),
		"CNI_DIR":        "/etc/cni/net.d",
		"CNI_TEMPLATE":   "",
	}
	if cfg.Registry.CacheSize > 0 {
		env["HOST_CACHE"] = registryURL
	}
	if options.OwnPodNetwork {
		// Under /run, so that a reboot follows a Node's new pod range.
		env["CNI_DIR"], env["CNI_TEMPLATE"] = "/run/cni/net.d", "/etc/containerd/bridge.conflist.tmpl"
	}
	maps.Copy(env, proxyEnv(cfg.Proxy))
	install.Args, install.Env = images, env
	return install, nil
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

func addRootFiles(files map[string]string, cfg *config.Config) error {
	files["rootfs/etc/containerd/proxy.env"] = environmentFile(proxyEnv(cfg.Proxy))
	return fs.WalkDir(embedded, "rootfs", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = guest.Source(embedded, path)
		}
		return err
	})
}

// Downloads returns a script with no body that has the variables and files of scripts/install.sh, and
// so can download as that does.
func (b *Bootstrap) Downloads() guest.Script {
	return guest.Script{Env: b.install.Env, Files: b.install.Files}
}
