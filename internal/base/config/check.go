package config

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"multipass-autoscaler/internal/base/secret"
	"multipass-autoscaler/internal/base/yamlfile"
)

// oldestMinor is the first Kubernetes release whose kubeadm takes the v1beta4 configuration.
const oldestMinor = 31

var (
	versionPattern   = regexp.MustCompile(`^1\.([1-9]\d{0,2})(\.\d{1,3})?$`)
	caHashPattern    = regexp.MustCompile(`^sha256:[0-9a-fA-F]{64}$`)
	patchNamePattern = regexp.MustCompile(`^(` + strings.Join(patchTargets(), "|") + `)[\w.-]*(\+(strategic|merge|json))?\.(yaml|json)$`)
)

// kubeadm passes over a patch for kubeProxyTarget, without a word, before kubeProxyTargetMinor.
const (
	kubeProxyTarget      = "kubeproxydaemonset"
	kubeProxyTargetMinor = 37
)

func patchTargets() []string {
	return []string{"kubeletconfiguration", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd", "corednsdeployment", kubeProxyTarget}
}

// check reports every value that is out of range or at odds with another.
func (p *problems) check(c *Config) {
	p.checkClusterName(c.Cluster)
	p.checkAddresses(c)
	p.checkVersion(c.KubernetesVersion)
	p.checkImage("image", c.Image)
	p.checkBudget(c.Budget)
	// kubeadm's preflight checks refuse a smaller control plane.
	p.checkShape("controlPlane", c.ControlPlane, Shape{CPUs: 2, Memory: 1800 * MiB, Disk: minDisk})
	p.checkGroups(c)
	p.checkKubeadm(c.Kubeadm)
	p.checkPatches(c)
	p.checkDownloads(c)
	p.checkChoice("cni", c.CNI, []string{CNIFlannel, CNINone})
	if c.Autoscaler.Image != "" {
		p.checkContainerImage("autoscaler.image", c.Autoscaler.Image)
	}
	p.checkFlags("autoscaler.flags", sortedKeys(c.Autoscaler.Flags))
	p.checkMultipass(c.Multipass)
	p.checkEndpoints(c.Endpoints)
}

func (p *problems) checkAddresses(c *Config) {
	isSocket := strings.HasPrefix(c.Listen, unixPrefix) && c.Listen != unixPrefix
	if c.Listen != "" && !isSocket && !isListenAddress(c.Listen) {
		p.addf("listen", "%s is not an address; write host:port, such as 127.0.0.1:8086, or unix:PATH", quote(c.Listen))
	}
	if address := c.AdvertiseAddress; address != "" && !isHost(address) && !isHostPort(address) {
		p.addf("advertiseAddress", "%s is not an address; write a host name or an IP address, with or without :port", quote(address))
	}
	if !isListenAddress(c.Metrics.Listen) {
		p.addf("metrics.listen", "%s is not an address; write host:port, such as 127.0.0.1:9090", quote(c.Metrics.Listen))
	}
}

func (p *problems) checkVersion(version string) {
	if minorOf(version) < oldestMinor {
		p.addf("kubernetesVersion", "%s is not supported; use 1.%d or newer, such as 1.36 or 1.36.8", quote(version), oldestMinor)
	}
}

// minorOf is 0 for what is no version.
func minorOf(version string) (minor int) {
	if match := versionPattern.FindStringSubmatch(version); match != nil {
		minor, _ = strconv.Atoi(match[1])
	}
	return minor
}

func (p *problems) checkBudget(b Budget) {
	// To the provider zero is no limit, which is the opposite of what a zero in the file says.
	for key, zero := range map[string]bool{"budget.cpus": b.CPUs == 0, "budget.memory": b.Memory == 0, "budget.disk": b.Disk == 0} {
		if _, set := p.lines[key]; set && zero {
			p.addf(key, "is zero or empty, which leaves no room for a VM; give a limit, or leave the key out")
		}
	}
	if b.CPUs < 0 {
		p.addf("budget.cpus", "%d is negative; use 1 or more, or leave it out for no limit", b.CPUs)
	}
}

func (p *problems) checkKubeadm(k Kubeadm) {
	if k.Endpoint != "" && !isHostPort(k.Endpoint) {
		p.addf("kubeadm.endpoint", "%s is not an address; write host:port, such as 192.168.252.2:6443", quote(k.Endpoint))
	}
	if secret.HasToken(filepath.Base(k.TokenFile)) {
		p.addf("kubeadm.tokenFile", "is a token; put the token in a file that only you can read, and give that file's path")
	}
	if k.CACertHash != "" && !caHashPattern.MatchString(k.CACertHash) {
		p.addf("kubeadm.caCertHash", "is not a hash; write sha256: and 64 hexadecimal digits, as `kubeadm token create --print-join-command` prints it")
	}
	p.checkKubeadmArgs("kubeadm.initArgs", k.InitArgs)
	p.checkKubeadmArgs("kubeadm.joinArgs", k.JoinArgs)
	p.checkFlags("kubeadm.kubeletArgs", sortedKeys(k.KubeletArgs))
	for _, flag := range []string{"provider-id", "node-labels", "register-with-taints", "hostname-override"} {
		if _, set := k.KubeletArgs[flag]; set {
			p.addf(child("kubeadm.kubeletArgs", flag), "is set for each node from its group; remove it, and use the group's labels and taints")
		}
	}
	p.checkEmbeddedYAML("kubeadm.config", k.Config)
}

func (p *problems) checkPatches(c *Config) {
	for _, name := range sortedKeys(c.Kubeadm.Patches) {
		key := child("kubeadm.patches", name)
		p.checkEmbeddedYAML(key, c.Kubeadm.Patches[name])
		switch {
		case !patchNamePattern.MatchString(name):
			p.addf(key, "is not a name that kubeadm reads; write TARGET[SUFFIX][+strategic|+merge|+json].yaml, where TARGET is %s", oneOf(patchTargets()))
		case strings.HasPrefix(name, kubeProxyTarget) && c.Kubeconfig == "" && minorOf(c.KubernetesVersion) < kubeProxyTargetMinor:
			p.addf(key, "needs a kubernetesVersion of 1.%d or newer", kubeProxyTargetMinor)
		}
	}
}

// checkEmbeddedYAML finds now the syntax errors that kubeadm would find minutes later, in a guest.
func (p *problems) checkEmbeddedYAML(key, text string) {
	if _, err := yamlfile.Parse([]byte(text)); err != nil {
		p.addf(key, "in its text: %v", err)
	}
}

func (p *problems) checkKubeadmArgs(key string, args []string) {
	for i, arg := range args {
		if secret.HasToken(arg) {
			p.addf(item(key, i), "holds a token, which would show on a command line; use kubeadm.tokenFile")
		}
	}
}

func (p *problems) checkDownloads(c *Config) {
	for i, image := range c.PreloadImages {
		p.checkContainerImage(item("preloadImages", i), image)
	}
	if c.Mirrors.Ubuntu != "" {
		p.checkMirror("mirrors.ubuntu", c.Mirrors.Ubuntu)
	}
	if c.Mirrors.Kubernetes != "" {
		p.checkMirror("mirrors.kubernetes", c.Mirrors.Kubernetes)
	}
	for _, registry := range sortedKeys(c.Mirrors.Registries) {
		key := child("mirrors.registries", registry)
		if !isHost(registry) && !isHostPort(registry) {
			p.addf(key, "is not a registry; write its host, such as docker.io or localhost:5000")
		}
		p.checkMirror(key, c.Mirrors.Registries[registry])
	}
	p.checkProxy("proxy.http", c.Proxy.HTTP)
	p.checkProxy("proxy.https", c.Proxy.HTTPS)
	for i, host := range c.Proxy.NoProxy {
		if !noProxyPattern.MatchString(host) {
			p.addf(item("proxy.noProxy", i), "%s is not allowed; write one host, .domain or address range in each item", quote(host))
		}
	}
	for i, manifest := range c.Manifests {
		if IsURL(manifest) || manifest == "" {
			p.checkURL(item("manifests", i), manifest)
		}
	}
}

func (p *problems) checkMultipass(m Multipass) {
	if m.Command == "" {
		p.addf("multipass.command", "is empty; give the program's name or path, or leave it out")
	}
	p.checkRange("multipass.parallelism", m.Parallelism, 1, maxParallelism)
	p.checkDuration("multipass.timeouts.launch", m.Timeouts.Launch, time.Second)
	p.checkDuration("multipass.timeouts.command", m.Timeouts.Command, time.Second)
}
