package config

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// maxHosts is far more than one network carries.
const maxHosts = 100

// Host is a machine with a Multipass daemon.
type Host struct {
	// Name is empty for the one host of a file that lists none.
	Name string `yaml:"name" json:"name,omitempty"`
	// SSH is the destination for the user's ssh, and empty for the machine on which the provider runs.
	SSH string `yaml:"ssh,omitempty" json:"ssh,omitempty" format:"sshDestination"`
	// Command is the multipass program of a host behind SSH.
	Command string `yaml:"command,omitempty" json:"command,omitempty"`
	// Network is what its VMs are bridged to. It is empty if they have only Multipass's own.
	Network string `yaml:"network,omitempty" json:"network,omitempty" format:"network"`
	Budget  Budget `yaml:"budget,omitempty" json:"-"`
}

// Local reports whether the provider runs on the host.
func (h Host) Local() bool { return h.SSH == "" }

// ID is how records name the host. It is empty for the provider's own, which can so be given a name at any time.
func (h Host) ID() string {
	if h.Local() {
		return ""
	}
	return h.Name
}

// AllHosts is never empty. The provider's own has the Config's Budget.
func (c *Config) AllHosts() []Host {
	if len(c.Hosts) == 0 {
		return []Host{{Budget: c.Budget}}
	}
	hosts := slices.Clone(c.Hosts)
	if i := slices.IndexFunc(hosts, Host.Local); i >= 0 {
		hosts[i].Budget = c.Budget
	}
	return hosts
}

// ControlPlaneHost is the first, so that any host can be added to a running cluster.
func (c *Config) ControlPlaneHost() Host { return c.AllHosts()[0] }

// UsesOwnHost reports whether the machine on which the provider runs is to have VMs.
func (c *Config) UsesOwnHost() bool { return slices.ContainsFunc(c.AllHosts(), Host.Local) }

// Bridged reports whether the VMs are on a network beyond their host.
func (c *Config) Bridged() bool { return c.ControlPlaneHost().Network != "" }

// MayUse leaves out the architecture, which only the host can tell. A mount is a directory of the provider's host.
func (g NodeGroup) MayUse(host Host) bool {
	return (len(g.Hosts) == 0 || slices.Contains(g.Hosts, host.Name)) && (len(g.Mounts) == 0 || host.Local())
}

func (p *problems) checkHosts(c *Config) {
	if len(c.Hosts) > maxHosts {
		p.addf("hosts", "has %d hosts; the limit is %d", len(c.Hosts), maxHosts)
		return
	}
	names, destinations := map[string]string{}, map[string]string{}
	for i, host := range c.Hosts {
		key := item("hosts", i)
		p.checkName(key+".name", host.Name, validation.DNS1123LabelMaxLength, names)
		p.checkBudget(key+".budget", host.Budget)
		switch other, repeated := destinations[host.SSH]; {
		case repeated && host.Local():
			p.addf(key, "has no ssh, and so is this machine, as %s is; say how to reach it, such as ssh: me@attic.lan", other)
		case repeated:
			p.addf(key+".ssh", "is that of %s too; list each host once", other)
		case host.Local() && host.Command != "":
			p.addf(key+".command", "is for a host behind ssh; use multipass.command")
		case host.Local() && c.Source.Sets("budget") && c.Source.Sets(key+".budget"):
			p.addf(key+".budget", "is this machine's, as the key budget is; keep one of the two")
		case host.Network == "" && (len(c.Hosts) > 1 || !host.Local()):
			p.addf(key+".network", "is required, as VMs reach other machines only over a bridge; `multipass networks` on that host lists the names")
		}
		destinations[host.SSH] = key
	}
	if !c.UsesOwnHost() && c.Source.Sets("budget") {
		p.addf("budget", "is this machine's, which is not among the hosts; give each host its own")
	}
	if _, set := c.Kubeadm.KubeletArgs["node-ip"]; set && c.Bridged() {
		p.addf("kubeadm.kubeletArgs.node-ip", "is set for each node from its host's network; remove it")
	}
	for i, group := range c.NodeGroups {
		p.checkHostsOfGroup(item("nodeGroups", i), group, c, sortedKeys(names))
	}
}

func (p *problems) checkHostsOfGroup(key string, group NodeGroup, c *Config, names []string) {
	for i, name := range group.Hosts {
		switch at := slices.IndexFunc(c.Hosts, func(host Host) bool { return host.Name == name }); {
		case len(names) == 0:
			p.addf(item(key+".hosts", i), "%s is not defined; list it under the key hosts at the top", quote(name))
		case at < 0:
			p.addf(item(key+".hosts", i), "%s is not defined;%s the hosts are %s", quote(name), DidYouMean(name, names), strings.Join(names, ", "))
		case !group.MayUse(c.Hosts[at]):
			p.addf(item(key+".hosts", i), "%s cannot have the group's mounts, which are directories of this machine; remove one of the two", quote(name))
		}
	}
	if len(group.Hosts) == 0 && c.Source.Sets(key+".hosts") {
		p.addf(key+".hosts", "is empty; name a host, or leave the key out for any")
	}
	if len(group.Mounts) > 0 && !c.UsesOwnHost() {
		p.addf(key+".mounts", "are directories of this machine, which is not among the hosts; add a host with no ssh")
	}
	if group.Standby.Suspended > 0 && c.Bridged() {
		p.addf(key+".standby.suspended", "would wake with an address that the hosts' network may have given away; use asleep or stopped")
	}
	if !group.Join && c.Bridged() {
		p.addf(key+".join", "is false, so the kubelet cannot be given its address on the hosts' network; remove one of the two")
	}
}

// hoistBudget gives the budget of the provider's own host its one place.
func (c *Config) hoistBudget() {
	i := slices.IndexFunc(c.Hosts, Host.Local)
	if i < 0 || c.Hosts[i].Budget == (Budget{}) {
		return
	}
	c.Budget, c.Hosts[i].Budget = c.Hosts[i].Budget, Budget{}
	for _, key := range []string{"budget", "budget.cpus", "budget.memory", "budget.disk"} {
		if line, set := c.Source.Lines[item("hosts", i)+"."+key]; set {
			c.Source.Lines[key] = line
		}
	}
}
