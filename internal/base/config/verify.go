package config

import (
	"fmt"
	"net/url"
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

// GroupKey names a key of the group at an index.
func GroupKey(index int, key string) string { return item("nodeGroups", index) + "." + key }

// CheckGuests is for the commands that make real VMs.
func CheckGuests(c *Config, report Report) {
	checkImageURL("image", c.Image, report)
	for i, group := range c.NodeGroups {
		if group.Image != c.Image {
			checkImageURL(GroupKey(i, "image"), group.Image, report)
		}
		for _, key := range []string{"package_reboot_if_required", "apt_reboot_if_required", "power_state"} {
			if value := group.CloudInit[key]; value != nil && value != false {
				report(GroupKey(i, "cloudInit."+key), "restarts or stops the guest in its first boot, and the launch would time out; remove it")
			}
		}
	}
}

func checkImageURL(key, image string, report Report) {
	if link, err := url.Parse(image); IsURL(image) && (err != nil || link.User != nil) {
		report(key, "holds a user or password, which would show on a command line; download the image, and give a file:// URL")
	}
}
