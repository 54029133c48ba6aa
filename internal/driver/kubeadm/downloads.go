package kubeadm

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/userdata"
)

// userData is the group's cloud-init, with the mirror and the proxy where it leaves them open.
// They cannot wait for the install script, because the first boot already runs apt.
func (m *Machines) userData(group config.NodeGroup) ([]byte, error) {
	apt := map[any]any{}
	if mirror := m.config.Mirrors.Ubuntu; mirror != "" {
		archive := []any{map[any]any{"arches": []any{"default"}, "uri": mirror}}
		apt["primary"], apt["security"] = archive, archive
	}
	for key, proxy := range map[string]string{"http_proxy": m.config.Proxy.HTTP, "https_proxy": m.config.Proxy.HTTPS} {
		// User-data is kept in clear, so it is no place for a password.
		if address, err := url.Parse(proxy); err == nil && proxy != "" && address.User == nil {
			apt[key] = proxy
			apt["conf"] = aptExceptions(m.config.Proxy.NoProxy)
		}
	}
	// Multipass would pass on the host's time zone, and cloud-init fails on one that the guest lacks.
	cloudConfig := map[string]any{"timezone": ""}
	maps.Copy(cloudConfig, group.CloudInit)
	if len(apt) > 0 {
		own, _ := group.CloudInit["apt"].(map[any]any)
		maps.Copy(apt, own)
		cloudConfig["apt"] = apt
	}
	return userdata.Encode(cloudConfig)
}

// aptExceptions is what apt can make of noProxy: it knows only whole host names.
func aptExceptions(noProxy []string) string {
	var conf strings.Builder
	for _, host := range noProxy {
		if !strings.ContainsAny(host, `/:*"; `) {
			fmt.Fprintf(&conf, "Acquire::http::Proxy::%[1]s \"DIRECT\";\nAcquire::https::Proxy::%[1]s \"DIRECT\";\n", host)
		}
	}
	return conf.String()
}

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
