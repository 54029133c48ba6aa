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
		nodes := max(group.Min, 1)
		if resource := c.Budget.lacks(group.Shape, nodes); resource != "" && len(c.Hosts) <= 1 {
			warnings = append(warnings, fmt.Sprintf("%s: budget.%s is too small for %d of its nodes; raise it, or make the nodes smaller", key, resource, nodes))
		}
	}
	if c.Endpoints.Sidecar && !c.Autoscaler.Deploy {
		warnings = append(warnings, "endpoints.sidecar: with autoscaler.deploy: false, nothing keeps host endpoints "+
			"until you apply what `multipass-autoscaler manifests` prints")
	}
	return slices.Compact(warnings)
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
