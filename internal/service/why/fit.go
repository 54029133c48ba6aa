package why

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// rules is all that one pod asks of a node.
type rules struct {
	placement
	// admitting holds the nodes whose labels and taints suit it.
	admitting []*node
	// checks are the rules that depend on more than that.
	checks []check
}

// check is one rule. Putting a refusal into words is apart from it, as most are never shown.
type check interface {
	cause() Cause
	allows(*node) bool
	refusal(*node) reason
}

func (c *cluster) rulesOf(p *pod) *rules {
	if p.rules != nil {
		return p.rules
	}
	r := &rules{placement: newPlacement(p.Pod)}
	key := r.key()
	if _, known := c.admitting[key]; !known {
		c.admitting[key] = slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return !r.admits(n) })
	}
	r.admitting = c.admitting[key]
	r.checks = slices.Concat(portChecks(p), c.storage.checks(p), c.affinityChecks(p), c.spreadChecks(p, r.placement))
	p.rules = r
	return r
}

// findNode returns the first open node that a pod fits, or nil.
func (c *cluster) findNode(p *pod, orComing bool) *node {
	r := c.rulesOf(p)
	for _, n := range r.admitting {
		if n.open && (orComing || !n.coming) && n.free.holds(&p.needs) && r.broken(n) == nil {
			return n
		}
	}
	return nil
}

// broken returns the first check that a node fails, or nil.
func (r *rules) broken(n *node) check {
	for _, rule := range r.checks {
		if !rule.allows(n) {
			return rule
		}
	}
	return nil
}

// misfits returns every reason why a pod does not fit a node.
func (c *cluster) misfits(p *pod, n *node) (reasons []reason) {
	r := c.rulesOf(p)
	if !r.selects(n) {
		reasons = append(reasons, inferred(Selector, "%s", r.mismatch(n)).unless("change the pod's selector or affinity, or give a group the label"))
	}
	if taint, found := r.untolerated(n); found {
		reasons = append(reasons, inferred(Taint, "the pod does not tolerate the taint %s", taint.ToString()).
			unless("give the pod a toleration for %s, or take the taint off the group", taint.Key))
	}
	if shortages := n.free.shortages(&p.needs); len(shortages) > 0 {
		reasons = append(reasons, inferred(TooSmall, "it is too small by %s", strings.Join(shortages, " and ")).
			unless("lower the pod's requests, or give a group larger VMs"))
	}
	for _, rule := range r.checks {
		if !rule.allows(n) {
			reasons = append(reasons, rule.refusal(n))
		}
	}
	return reasons
}

// portCheck needs a port of the node.
type portCheck corev1.ContainerPort

func portChecks(p *pod) (checks []check) {
	for _, port := range hostPorts(p) {
		checks = append(checks, portCheck(port))
	}
	return checks
}

func hostPorts(p *pod) (ports []corev1.ContainerPort) {
	for i := range p.Spec.Containers {
		for _, port := range p.Spec.Containers[i].Ports {
			// Only a pod has this default filled in, and not a DaemonSet's template.
			if p.Spec.HostNetwork {
				port.HostPort = port.ContainerPort
			}
			if port.HostPort > 0 {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

func (portCheck) cause() Cause { return HostPort }

func (want portCheck) allows(n *node) bool {
	everywhere := func(address string) bool { return address == "" || address == "0.0.0.0" }
	clashes := func(taken corev1.ContainerPort) bool {
		return taken.HostPort == want.HostPort && cmp.Or(taken.Protocol, corev1.ProtocolTCP) == cmp.Or(want.Protocol, corev1.ProtocolTCP) &&
			(taken.HostIP == want.HostIP || everywhere(taken.HostIP) || everywhere(want.HostIP))
	}
	return !slices.ContainsFunc(n.pods, func(other *pod) bool { return slices.ContainsFunc(hostPorts(other), clashes) })
}

func (want portCheck) refusal(*node) reason {
	return inferred(HostPort, "the host port %d is taken", want.HostPort).unless("give the pod another host port, or none")
}
