package config

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

const (
	// A VM is named <cluster>-<group>-<4 characters>-<5 characters>, and that is its host name.
	maxClusterAndGroup = validation.DNS1123LabelMaxLength - len("--1234-12345")
	// These stand in the place of the group in the names of VMs that belong to none.
	controlPlaneName = "control-plane"
	templateName     = "template"
	maxClusterName   = maxClusterAndGroup - len(controlPlaneName)

	// Multipass refuses less memory than this, and a smaller disk cannot hold Ubuntu and Kubernetes.
	minMemory = 512 * MiB
	minDisk   = 5 * GiB
)

func (p *problems) checkGroups(c *Config) {
	if len(c.NodeGroups) == 0 {
		p.addf("nodeGroups", "is empty; add a group, with max: 0 if it is to have no nodes")
	}
	count := 0
	for _, group := range c.NodeGroups {
		count += max(len(group.Zones), 1)
	}
	if count > MaxGroups {
		p.addf("nodeGroups", "has %d groups; the limit is %d", count, MaxGroups)
		return
	}
	// A cluster name that is too long is reported once, not for each group.
	nameLimit := max(maxClusterAndGroup-len(c.Cluster), len(controlPlaneName))
	taken := map[string]string{controlPlaneName: "the control plane's VM", templateName: "the template VM"}
	for i, group := range c.NodeGroups {
		key := item("nodeGroups", i)
		if p.checkName(key+".name", group.Name, nameLimit, taken) && len(group.Zones) > 0 {
			p.checkZones(key, group, nameLimit, taken)
		}
		p.checkGroup(key, group)
	}
}

// checkName enters a good name in taken.
func (p *problems) checkName(key, name string, limit int, taken map[string]string) (good bool) {
	switch owner, isTaken := taken[name]; {
	case name == "":
		p.addf(key, "is required; use lower-case letters, digits and hyphens")
	case len(name) > limit || len(validation.IsDNS1123Label(name)) > 0:
		p.addf(key, "%s cannot be part of a host name; use at most %d lower-case letters, digits and hyphens, with no hyphen first or last",
			quote(name), limit)
	case isTaken:
		p.addf(key, "%s is taken by %s; choose another name", quote(name), owner)
	default:
		taken[name], good = strings.TrimSuffix(key, ".name"), true
	}
	return good
}

func (p *problems) checkGroup(key string, g NodeGroup) {
	p.checkRange(key+".min", g.Min, 0, MaxGroupSize)
	p.checkRange(key+".max", g.Max, 0, MaxGroupSize)
	if g.Min > g.Max && g.Max >= 0 && !p.rejected[key+".max"] {
		p.addf(key+".min", "%d is above max; use 0 to %d, or raise max", g.Min, g.Max)
	}
	// CheckGuests has the least for a real VM.
	checkShape(key+".", g.Shape, Shape{CPUs: 1, Memory: MiB, Disk: MiB}, p.addf)
	p.checkResources(key, g)
	p.checkDuration(key+".bootTime", g.BootTime, 0)
	p.checkTaints(key+".taints", g.Taints)
	if g.PricePerHour < 0 {
		p.addf(key+".pricePerHour", "%v is negative; use 0 or more", g.PricePerHour)
	}
	p.checkRange(key+".standby.running", g.Standby.Running, 0, maxStandby)
	p.checkRange(key+".standby.suspended", g.Standby.Suspended, 0, maxStandby)
	p.checkRange(key+".standby.stopped", g.Standby.Stopped, 0, maxStandby)
	p.checkRange(key+".standby.asleep", g.Standby.Asleep, 0, maxStandby)
	if !g.Join && g.Standby != (Standby{}) {
		p.addf(key+".standby", "cannot be used with join: false, as such a VM joins when it boots; remove one of the two")
	}
	p.checkCloudInit(key+".cloudInit", g.CloudInit)
	if g.Autoscaling != nil {
		p.checkAutoscaling(key+".autoscaling", *g.Autoscaling)
	}
}

func checkShape(prefix string, shape, least Shape, report Report) {
	if shape.CPUs < least.CPUs || shape.CPUs > maxCPUs {
		report(prefix+"cpus", "%d is out of range; use %d to %d", shape.CPUs, least.CPUs, maxCPUs)
	}
	if shape.Memory < least.Memory {
		report(prefix+"memory", "%s is too little; use %s or more", shape.Memory, least.Memory)
	}
	if shape.Disk < least.Disk {
		report(prefix+"disk", "%s is too little; use %s or more", shape.Disk, least.Disk)
	}
}

func (p *problems) checkAutoscaling(key string, a Autoscaling) {
	for name, threshold := range map[string]*float64{
		"scaleDownUtilizationThreshold": a.ScaleDownUtilizationThreshold, "scaleDownGpuUtilizationThreshold": a.ScaleDownGPUUtilizationThreshold,
	} {
		if threshold != nil && (*threshold < 0 || *threshold > 1) {
			p.addf(key+"."+name, "%v is out of range; use 0 to 1", *threshold)
		}
	}
	p.checkDuration(key+".maxNodeProvisionTime", ptr.Deref(a.MaxNodeProvisionTime, time.Second), time.Second)
	p.checkDuration(key+".scaleDownUnneededTime", ptr.Deref(a.ScaleDownUnneededTime, 0), 0)
	p.checkDuration(key+".scaleDownUnreadyTime", ptr.Deref(a.ScaleDownUnreadyTime, 0), 0)
}
