package config

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// complete fills in the defaults that follow from other keys, and makes host paths absolute.
func (p *problems) complete(c *Config, dir string) {
	c.KubernetesVersion = strings.TrimPrefix(c.KubernetesVersion, "v")
	c.Autoscaler.Version = strings.TrimPrefix(c.Autoscaler.Version, "v")
	c.Endpoints.Configured = c.Source.Sets("endpoints")
	if !c.Source.Sets("multipass.timeouts.command") {
		c.Multipass.Timeouts.Command = c.Multipass.Timeouts.defaultCommand()
	}
	c.Kubeconfig = p.hostPath("kubeconfig", c.Kubeconfig, dir)
	c.Kubeadm.TokenFile = p.hostPath("kubeadm.tokenFile", c.Kubeadm.TokenFile, dir)
	if socket := socketPath(c.Listen); socket != "" {
		c.Listen = "unix:" + p.hostPath("listen", socket, dir)
	}
	// A bare name is looked up on PATH.
	if command := c.Multipass.Command; command != "" && filepath.Base(command) != command {
		c.Multipass.Command = p.hostPath("multipass.command", command, dir)
	}
	for i, manifest := range c.Manifests {
		if !IsURL(manifest) {
			c.Manifests[i] = p.hostPath(item("manifests", i), manifest, dir)
		}
	}
	completeEndpointRules(c.Endpoints.Rules)
	for i := range c.NodeGroups {
		group := &c.NodeGroups[i]
		group.Item, group.Image = i, cmp.Or(group.Image, c.Image)
		group.Mounts = p.resolveMounts(group.Key("mounts"), group.Mounts, dir)
	}
}

// hostPath resolves ~ against the home directory and a relative path against dir. An empty path stays empty.
func (p *problems) hostPath(key, path, dir string) string {
	if path == "" {
		return ""
	}
	if err := checkEscapes(path); err != nil {
		p.rejectf(key, "%v", err)
	}
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		home, err := os.UserHomeDir()
		if err != nil {
			p.addf(key, "~ cannot be resolved (%v); write the path in full", err)
		}
		path = home + rest
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		p.addf(key, "a relative path cannot be resolved (%v); write the path in full", err)
	}
	return path
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
