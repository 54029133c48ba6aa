package kubeadm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"multipass-autoscaler/internal/base/config"
)

// neverProxied keeps the cluster's own traffic direct: CNI plugins inherit containerd's proxy.
const neverProxied = "localhost,127.0.0.0/8,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,.svc,.cluster.local"

// proxyEnv uses the lower-case names, which apt, curl and containerd all read.
func proxyEnv(proxy config.Proxy) map[string]string {
	if proxy.HTTP == "" && proxy.HTTPS == "" {
		return nil
	}
	return map[string]string{
		"http_proxy":  proxy.HTTP,
		"https_proxy": proxy.HTTPS,
		"no_proxy":    strings.Join(append([]string{neverProxied}, proxy.NoProxy...), ","),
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
