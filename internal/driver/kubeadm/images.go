package kubeadm

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/provider"
)

// RegistryPort is where a guest has the host's images, on its own loopback.
const RegistryPort = "10285"

const registryURL = "http://127.0.0.1:" + RegistryPort

// Tend implements provider.Bootstrap.
func (b *Bootstrap) Tend(ctx context.Context, vm string, installed bool) error {
	tend := guest.Script{Name: "tend", Body: "set_clock"}
	if installed {
		tend = script("tend", "restart-system-pods.sh")
		addRegistries(tend, b.Config)
	}
	tend.Repeatable = false // The provider asks again, and must not wait for a guest that has gone.
	return b.do(ctx, vm, tend)
}

// LoadImage implements provider.Bootstrap.
func (b *Bootstrap) LoadImage(ctx context.Context, vm string, image provider.Image) error {
	load := script("load-image")
	load.Env = map[string]string{"NAME": image.Name, "DIGEST": image.Digest}
	registry, _, _ := strings.Cut(image.Name, "/")
	load.Files["hosts/"+registry+"/hosts.toml"] = fmt.Sprintf("server = %q\n[host.%[1]q]\n", registryURL) // containerd 1.6 insists on a host.
	load.AwaitsSSH = true
	return b.do(ctx, vm, load)
}

// registryFiles returns scripts/registries.sh and its input. containerd tries each host in turn, and the registry last.
func registryFiles(cfg *config.Config) map[string]string {
	host := func(url string) string {
		return fmt.Sprintf("[host.%q]\ncapabilities = [\"pull\", \"resolve\"]\n", url)
	}
	files := script("registries", "registries.sh").Files
	files["certs.d/_default/hosts.toml"] = host(registryURL)
	for registry, mirror := range cfg.Mirrors.Registries {
		files["certs.d/"+registry+"/hosts.toml"] = host(registryURL) + host(mirror)
	}
	return files
}

func addRegistries(script guest.Script, cfg *config.Config) {
	maps.Copy(script.Files, registryFiles(cfg))
}
