package config

import (
	"fmt"
	"os"
	"slices"

	"k8s.io/utils/ptr"
)

// Warnings lists what is allowed but will not work on this host as it is now.
func (c *Config) Warnings() []string {
	var warnings []string
	checkPath := func(key, path string) {
		if _, err := os.Stat(path); err != nil && path != "" {
			warnings = append(warnings, fmt.Sprintf("%s: %v; launches that need it fail until it is there", key, err))
		}
	}
	checkPath("kubeadm.tokenFile", c.Kubeadm.TokenFile)
	for _, key := range []string{"kubeadm.config", "kubeadm.initArgs", "manifests", "loadBalancer"} {
		if c.Kubeconfig != "" && c.Source.Sets(key) {
			warnings = append(warnings, key+": is for a cluster that `up` makes; `serve` changes nothing in the one of kubeconfig")
		}
	}
	for _, group := range c.NodeGroups {
		key := item("nodeGroups", group.Item)
		for _, host := range sortedKeys(group.Mounts) {
			checkPath(key+".mounts", host)
		}
		if own := group.Autoscaling; own != nil && ptr.Deref(own.ZeroOrMaxNodeScaling, false) && group.Max > 1 {
			warnings = append(warnings, key+".autoscaling.zeroOrMaxNodeScaling: the autoscaler grows such a group, but cannot shrink it with an external provider")
		}
		if shortage := c.shortage(group); shortage != "" {
			warnings = append(warnings, fmt.Sprintf("%s: %s; raise it, or make the nodes smaller", key, shortage))
		}
	}
	if c.Endpoints.Sidecar && !c.Autoscaler.Deploy {
		warnings = append(warnings, "endpoints.sidecar: with autoscaler.deploy: false, nothing keeps host endpoints "+
			"until you apply what `multipass-autoscaler manifests` prints")
	}
	return slices.Compact(warnings)
}

// shortage is empty if a group's min fits its only host, or one node fits any of its hosts.
func (c *Config) shortage(group NodeGroup) (text string) {
	hosts, nodes := slices.DeleteFunc(c.AllHosts(), func(host Host) bool { return !group.MayUse(host) }), 1
	if len(hosts) == 1 {
		nodes = max(group.Min, 1)
	}
	for _, host := range hosts {
		resource := host.Budget.lacks(group.Shape, nodes)
		if resource == "" {
			return ""
		}
		text = fmt.Sprintf("budget.%s is too small for %d of its nodes", resource, nodes)
	}
	return text
}

// lacks names a limit that count VMs of this shape exceed, if there is one.
func (b Budget) lacks(shape Shape, count int) string {
	switch {
	case b.Memory > 0 && shape.Memory*Size(count) > b.Memory:
		return "memory"
	case b.Disk > 0 && shape.Disk*Size(count) > b.Disk:
		return "disk"
	case b.CPUs > 0 && shape.CPUs*count > b.CPUs:
		return "cpus"
	}
	return ""
}
