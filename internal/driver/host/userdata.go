package host

import (
	"fmt"
	"maps"
	"net/url"
	"strings"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/userdata"
)

// userData is the group's cloud-init, with the mirror and the proxy where it leaves them open.
// They cannot wait for the install script, because the first boot already runs apt.
func userData(cfg *config.Config, group config.NodeGroup) ([]byte, error) {
	apt := map[any]any{}
	if mirror := cfg.Mirrors.Ubuntu; mirror != "" {
		archive := []any{map[any]any{"arches": []any{"default"}, "uri": mirror}}
		apt["primary"], apt["security"] = archive, archive
	}
	for key, proxy := range map[string]string{"http_proxy": cfg.Proxy.HTTP, "https_proxy": cfg.Proxy.HTTPS} {
		// User-data is kept in clear, so it is no place for a password.
		if address, err := url.Parse(proxy); err == nil && proxy != "" && address.User == nil {
			apt[key] = proxy
			apt["conf"] = aptExceptions(cfg.Proxy.NoProxy)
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
