package kubeadm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"multipass-autoscaler/internal/base/config"
)

// proxyEnv uses the lower-case names, which apt, curl and containerd all read.
func proxyEnv(proxy config.Proxy) map[string]string {
	if proxy.HTTP == "" && proxy.HTTPS == "" {
		return nil
	}
	return map[string]string{
		"http_proxy":  proxy.HTTP,
		"https_proxy": proxy.HTTPS,
		"no_proxy":    proxy.Exceptions(),
	}
}

// environmentFile is in systemd's format.
func environmentFile(env map[string]string) string {
	var file strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		fmt.Fprintf(&file, "%s=%q\n", name, env[name])
	}
	return file.String()
}
