package config

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
)

// BalanceFlag is the autoscaler's flag that zones turn on.
const BalanceFlag = "balance-similar-node-groups"

func (p *problems) checkZones(key string, g NodeGroup, nameLimit int, taken map[string]string) {
	for i, zone := range g.Zones {
		p.checkName(item(key+".zones", i), g.Name+"-"+zone, nameLimit, taken)
		p.checkFormat(item(key+".zones", i), zone, "labelValue")
	}
	if _, labelled := g.Labels[corev1.LabelTopologyZone]; labelled {
		p.addf(key+".zones", "sets the label %s, which labels has too; remove one of the two", corev1.LabelTopologyZone)
	}
	if g.Max > 0 && g.Max < len(g.Zones) {
		p.addf(key+".max", "%d leaves a zone without a node, as it is divided among them; use %d or more", g.Max, len(g.Zones))
	}
}

// splitZones replaces each group that has zones with a group for each, and has the autoscaler balance those.
func (c *Config) splitZones() {
	var groups []NodeGroup
	for _, group := range c.NodeGroups {
		if len(group.Zones) == 0 {
			groups = append(groups, group)
		}
		for i := range group.Zones {
			groups = append(groups, group.inZone(i))
		}
		if _, chosen := c.Autoscaler.Flags[BalanceFlag]; len(group.Zones) > 1 && !chosen {
			flags := Flags{BalanceFlag: {"true"}}
			maps.Copy(flags, c.Autoscaler.Flags)
			c.Autoscaler.Flags = flags
		}
	}
	c.NodeGroups = groups
}

// ZoneShare divides a number among zones, of which the first get the remainder.
func ZoneShare(total, index, zones int) int { return (total + zones - 1 - index) / zones }

func (g NodeGroup) inZone(index int) NodeGroup {
	zone, zones := g.Zones[index], len(g.Zones)
	share := func(total int) int { return ZoneShare(total, index, zones) }
	labels := map[string]string{corev1.LabelTopologyZone: zone, corev1.LabelInstanceTypeStable: g.Name}
	maps.Copy(labels, g.Labels)
	g.Name, g.Labels, g.Zones = g.Name+"-"+zone, labels, nil
	g.Min, g.Max = share(g.Min), share(g.Max)
	g.Standby = Standby{share(g.Standby.Running), share(g.Standby.Suspended), share(g.Standby.Stopped), share(g.Standby.Asleep)}
	return g
}
