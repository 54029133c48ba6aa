package config

import (
	"fmt"
	"net/url"
	"runtime"
	"slices"
)

// Report takes a problem with a key.
type Report func(key, format string, args ...any)

// Check looks for what would keep a command from applying a configuration. Checks are no part of Load,
// because a cluster must stay manageable when a file has moved, or a release has grown stricter.
type Check func(*Config, Report)

// Verify runs the checks, and lists all their problems with the lines of the file.
func (c *Config) Verify(checks ...Check) error {
	p := newProblems()
	p.lines, p.secrets = c.Source.Lines, c.Source.Secrets
	for _, check := range checks {
		check(c, p.addf)
	}
	err := p.err()
	if err == nil || c.Source.File == "" {
		return err
	}
	return fmt.Errorf("%s: %w", c.Source.File, err)
}

// CheckGuests is for the commands that make real VMs.
func CheckGuests(c *Config, report Report) {
	checkImageURL("image", c.Image, report)
	for _, group := range c.NodeGroups {
		checkMachine(group, report)
		checkArch(group, c.AllHosts(), report)
		if group.Image != c.Image {
			checkImageURL(group.Key("image"), group.Image, report)
		}
		for _, key := range []string{"package_reboot_if_required", "apt_reboot_if_required", "power_state"} {
			if value := group.CloudInit[key]; value != nil && value != false {
				report(group.Key("cloudInit."+key), "restarts or stops the guest in its first boot, and the launch would time out; remove it")
			}
		}
	}
}

// checkMachine refuses what only a simulated machine can be.
func checkMachine(g NodeGroup, report Report) {
	checkShape(g.Key(""), g.Shape, Shape{CPUs: 1, Memory: minMemory, Disk: minDisk}, report)
	if g.BootTime > 0 {
		report(g.Key("bootTime"), "is for the sandbox, as a VM takes its own time; remove it, and use `fault add %s slow` to delay one", g.Name)
	}
	if !g.Join && (g.MaxPods > 0 || len(g.Reserved) > 0 || g.Resources.HugePages() > 0) {
		report(g.Key("join"), "is false, so maxPods, reserved and huge pages cannot reach the kubelet; set them in the image")
	}
}

// checkArch leaves a host behind ssh to doctor.
func checkArch(g NodeGroup, hosts []Host, report Report) {
	mayHaveIt := func(host Host) bool { return g.MayUse(host) && (!host.Local() || g.Arch == runtime.GOARCH) }
	if g.Arch != "" && !slices.ContainsFunc(hosts, mayHaveIt) {
		report(g.Key("arch"), "is for the sandbox or another host, as a VM has its host's architecture, here %s; remove it", runtime.GOARCH)
	}
}

func checkImageURL(key, image string, report Report) {
	if link, err := url.Parse(image); IsURL(image) && (err != nil || link.User != nil) {
		report(key, "holds a user or password, which would show on a command line; download the image, and give a file:// URL")
	}
}
