package endpoints

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"multipass-autoscaler/internal/base/config"
)

// RuleLabel holds the name of the rule that an endpoint comes from. Policies can select on it.
const RuleLabel = "multipass-autoscaler.io/endpoint"

type rule struct {
	config.EndpointRule
	selector labels.Selector
}

// rules decides which endpoints a node has.
type rules []rule

// newRules puts the preset and the user's rules together. A rule replaces the preset's rule of the same name.
func newRules(settings config.Endpoints) (rules, error) {
	byName := map[string]config.EndpointRule{}
	switch settings.Preset {
	case config.PresetLokomotive:
		for _, r := range lokomotiveRules() {
			byName[r.Name] = r
		}
	case "":
		if len(settings.Rules) == 0 {
			byName["all"] = workerRule("all", config.AllInterfaces)
		}
	default:
		return nil, fmt.Errorf("unknown preset %q; use %s", settings.Preset, config.PresetLokomotive)
	}
	for _, r := range settings.Rules {
		byName[r.Name] = r
	}
	var all rules
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		selector, err := labels.Parse(byName[name].NodeSelector)
		if err != nil {
			return nil, fmt.Errorf("read the node selector of rule %s: %w", name, err)
		}
		all = append(all, rule{byName[name], selector})
	}
	return all, nil
}

func workerRule(name, iface string) config.EndpointRule {
	return config.EndpointRule{Name: name, NodeSelector: config.Workers, Interface: iface, Profiles: []string{config.AllowProfile}}
}

// lokomotiveRules gives the names and labels that Lokomotive's policies select on.
func lokomotiveRules() []config.EndpointRule {
	named := func(iface, kind, selector string) config.EndpointRule {
		r := workerRule(iface, iface)
		r.NodeSelector = selector
		r.Labels = map[string]string{"host-endpoint": kind, "nodetype": "worker"}
		return r
	}
	const vpn = config.Workers + ",nodetype=vpn"
	return []config.EndpointRule{
		named("bond0", "ingress", config.Workers),
		named("tunl0", "tunl", config.Workers),
		named("vti1", "vpn", vpn),
		named("vti2", "vpn", vpn),
	}
}

// endpointsOf returns the endpoints that a node is to have, by name. The node may be nil.
func (rs rules) endpointsOf(node *corev1.Node) map[string]content {
	endpoints := map[string]content{}
	for _, r := range rs {
		if node != nil && r.selector.Matches(labels.Set(node.Labels)) {
			endpoints[endpointName(node.Name, r.Name)] = r.contentFor(node)
		}
	}
	return endpoints
}

func (r rule) contentFor(node *corev1.Node) content {
	c := content{
		Labels: labels.Merge(r.Labels, labels.Set{RuleLabel: r.Name}),
		Spec:   spec{Node: node.Name, InterfaceName: r.Interface, Profiles: r.Profiles},
	}
	if r.Address || r.Interface == config.AllInterfaces {
		c.Spec.ExpectedIPs = internalAddresses(node)
	}
	return c
}

func internalAddresses(node *corev1.Node) []string {
	var addresses []string
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			addresses = append(addresses, address.Address)
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// endpointName is <node>-<rule>, with a hash for the end of a node's name that leaves no room.
func endpointName(node, rule string) string {
	if room := validation.DNS1123SubdomainMaxLength - len(rule) - 1; len(node) > room {
		hash := fmt.Sprintf("-%.8x", sha256.Sum256([]byte(node)))
		node = strings.TrimRight(node[:room-len(hash)], ".-") + hash
	}
	return node + "-" + rule
}
