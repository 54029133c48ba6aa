package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// OldestMinor is the first Kubernetes release whose kubeadm takes the v1beta4 configuration.
const OldestMinor = 31

// kubeadm passes over a patch for kubeProxyTarget, without a word, before kubeProxyTargetMinor.
const (
	kubeProxyTarget      = "kubeproxydaemonset"
	kubeProxyTargetMinor = 37
)

var versionPattern = regexp.MustCompile(`^1\.([1-9]\d{0,2})(\.\d{1,3})?$`)

// check reports every value that is out of range or at odds with another.
func (p *problems) check(c *Config) {
	p.checkVersion(c)
	p.checkBudget("budget", c.Budget)
	p.checkHosts(c)
	// kubeadm's preflight checks refuse a smaller control plane.
	checkShape("controlPlane.", c.ControlPlane, Shape{CPUs: 2, Memory: 1800 * MiB, Disk: minDisk}, p.addf)
	p.checkGroups(c)
	p.checkAutoscaler(c.Autoscaler)
	p.checkChoice("cni", c.CNI, []string{CNIFlannel, CNINone})
	p.checkRange("multipass.parallelism", c.Multipass.Parallelism, 1, maxParallelism)
	p.checkDuration("multipass.timeouts.launch", c.Multipass.Timeouts.Launch, time.Second)
	p.checkDuration("multipass.timeouts.command", c.Multipass.Timeouts.Command, time.Second)
	p.checkDuration("endpoints.resync", c.Endpoints.Resync, MinResync)
	if c.Endpoints.Preset != "" {
		p.checkChoice("endpoints.preset", c.Endpoints.Preset, []string{PresetLokomotive})
	}
	p.checkRuleNames("endpoints.rules", c.Endpoints.Rules)
}

// checkRelease returns the minor number.
func (p *problems) checkRelease(key, release string) (minor int) {
	if match := versionPattern.FindStringSubmatch(release); match != nil {
		minor, _ = strconv.Atoi(match[1])
	}
	if minor < OldestMinor {
		p.addf(key, "%s is not supported; use 1.%d or newer, such as 1.36 or 1.36.8", quote(release), OldestMinor)
	}
	return minor
}

func (p *problems) checkAutoscaler(a Autoscaler) {
	p.checkChoice("autoscaler.defaults", a.Defaults, []string{DefaultsFast, DefaultsUpstream})
	if a.Version != "" {
		p.checkRelease("autoscaler.version", a.Version)
	}
	if a.Version != "" && a.Image != "" {
		p.addf("autoscaler.version", "chooses an image, as autoscaler.image does; remove one of the two")
	}
}

func (p *problems) checkVersion(c *Config) {
	minor := p.checkRelease("kubernetesVersion", c.KubernetesVersion)
	for name := range c.Kubeadm.Patches {
		if strings.HasPrefix(name, kubeProxyTarget) && c.Kubeconfig == "" && minor < kubeProxyTargetMinor {
			p.addf(child("kubeadm.patches", name), "needs a kubernetesVersion of 1.%d or newer", kubeProxyTargetMinor)
		}
	}
}

func (p *problems) checkBudget(key string, b Budget) {
	// To the provider zero is no limit, which is the opposite of what a zero in the file says.
	for key, zero := range map[string]bool{key + ".cpus": b.CPUs == 0, key + ".memory": b.Memory == 0, key + ".disk": b.Disk == 0} {
		if _, set := p.lines[key]; set && zero {
			p.addf(key, "is zero or empty, which leaves no room for a VM; give a limit, or leave the key out")
		}
	}
	if b.CPUs < 0 {
		p.addf(key+".cpus", "%d is negative; use 1 or more, or leave it out for no limit", b.CPUs)
	}
}

func (p *problems) checkRange(key string, value, least, most int) {
	if value < least || value > most {
		p.addf(key, "%d is out of range; use %d to %d", value, least, most)
	}
}

func (p *problems) checkDuration(key string, value, least time.Duration) {
	if value < least {
		p.addf(key, "%s is too short; use %s or more", value, least)
	}
}

func (p *problems) checkChoice(key, value string, choices []string) {
	if !slices.Contains(choices, value) {
		p.addf(key, "%s is not allowed;%s use %s", quote(value), DidYouMean(value, choices), oneOf(choices))
	}
}

// checkFormat takes names from formats, with spaces between them.
func (p *problems) checkFormat(key, text, names string) {
	for name := range strings.FieldsSeq(names) {
		if err := formats[name](text); err != nil {
			p.addf(key, "%v", err)
		}
	}
}
