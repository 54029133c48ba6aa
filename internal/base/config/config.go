// Package config reads, completes and checks the configuration file.
package config

import (
	"maps"
	"strings"
	"time"
)

// Config is a checked configuration with every default filled in and every host path absolute.
//
// The tag format names the formats that a field's text must have, or each text in its list or mapping.
// The tag keys does the same for a mapping's keys. A text with omitempty may also be empty.
type Config struct {
	// Cluster is the prefix of every VM name.
	Cluster           string      `yaml:"cluster" format:"clusterName"`
	Kubeconfig        string      `yaml:"kubeconfig,omitempty"`
	Context           string      `yaml:"context,omitempty"`
	Listen            string      `yaml:"listen,omitempty" format:"providerAddress"`
	AdvertiseAddress  string      `yaml:"advertiseAddress,omitempty" format:"host"`
	KubernetesVersion string      `yaml:"kubernetesVersion"`
	Image             string      `yaml:"image" format:"vmImage"`
	Budget            Budget      `yaml:"budget,omitempty"`
	Hosts             []Host      `yaml:"hosts,omitempty"`
	ControlPlane      Shape       `yaml:"controlPlane"`
	NodeGroups        []NodeGroup `yaml:"nodeGroups"`
	Kubeadm           Kubeadm     `yaml:"kubeadm,omitempty"`
	PreloadImages     []string    `yaml:"preloadImages,omitempty" format:"containerImage"`
	Mirrors           Mirrors     `yaml:"mirrors,omitempty"`
	Proxy             Proxy       `yaml:"proxy,omitempty"`
	Registry          Registry    `yaml:"registry"`
	CNI               string      `yaml:"cni"`
	LoadBalancer      bool        `yaml:"loadBalancer"`
	Ingress           bool        `yaml:"ingress,omitempty"`
	Manifests         []string    `yaml:"manifests,omitempty" format:"pathOrURL"`
	Autoscaler        Autoscaler  `yaml:"autoscaler"`
	Multipass         Multipass   `yaml:"multipass"`
	Endpoints         Endpoints   `yaml:"endpoints,omitempty"`
	Metrics           Metrics     `yaml:"metrics"`

	Source Source `yaml:"-"`
}

// The values of Config.CNI.
const (
	CNIFlannel = "flannel"
	CNINone    = "none"
)

// Budget limits all our VMs on one host together. Zero means that the file sets no limit.
type Budget struct {
	CPUs   int  `yaml:"cpus,omitempty" json:"cpus"`
	Memory Size `yaml:"memory,omitempty" json:"memory"`
	Disk   Size `yaml:"disk,omitempty" json:"disk"`
}

// Shape is the size of one VM.
type Shape struct {
	CPUs   int  `yaml:"cpus" json:"cpus"`
	Memory Size `yaml:"memory" json:"memory"`
	Disk   Size `yaml:"disk" json:"disk"`
}

// NodeGroup is a set of like nodes that grows and shrinks as one.
type NodeGroup struct {
	Name string `yaml:"name"`
	Min  int    `yaml:"min"`
	Max  int    `yaml:"max"`
	// Zones is empty once the file is read, as there is then a group for each.
	Zones []string `yaml:"zones,omitempty"`
	Shape `yaml:",inline"`
	Image string `yaml:"image,omitempty" format:"vmImage"`
	// Resources holds extended resources and huge pages.
	Resources Resources `yaml:"resources,omitempty"`
	// MaxPods is zero, and Reserved lacks a resource, where the kubelet's settings decide.
	MaxPods  int       `yaml:"maxPods,omitempty"`
	Reserved Resources `yaml:"reserved,omitempty"`
	// Hosts is empty for any. Of those, only the ones with this Arch are used.
	Hosts []string `yaml:"hosts,omitempty"`
	Arch  string   `yaml:"arch,omitempty" format:"labelValue"`
	// BootTime is for simulated machines.
	BootTime time.Duration `yaml:"bootTime,omitempty"`
	// Join is false for an image that joins the cluster by itself.
	Join         bool              `yaml:"join"`
	Labels       map[string]string `yaml:"labels,omitempty" keys:"labelKey nodeLabel" format:"labelValue"`
	Taints       Taints            `yaml:"taints,omitempty"`
	PricePerHour float64           `yaml:"pricePerHour,omitempty"`
	Standby      Standby           `yaml:"standby"`
	// Mounts maps host directories to guest directories.
	Mounts    map[string]string `yaml:"mounts,omitempty"`
	CloudInit CloudInit         `yaml:"cloudInit,omitempty"`
	// Autoscaling is nil unless the group overrides the autoscaler's flags.
	Autoscaling *Autoscaling `yaml:"autoscaling,omitempty"`

	// Item is its index in the file's list.
	Item int `yaml:"-"`
	// Network is that of the host, where the group describes one VM.
	Network string `yaml:"-"`
}

// Key names one of the group's keys in the file.
func (g NodeGroup) Key(name string) string { return item("nodeGroups", g.Item) + "." + name }

// Standby says how many prepared VMs wait for a group's next request.
type Standby struct {
	Running   int `yaml:"running"`
	Suspended int `yaml:"suspended,omitempty"`
	Stopped   int `yaml:"stopped"`
	// Asleep are suspended where that is known to work, and stopped elsewhere.
	Asleep int `yaml:"asleep,omitempty"`
}

// Autoscaling overrides the autoscaler's flags for one group. Nil keeps the flag's value.
type Autoscaling struct {
	ScaleDownUtilizationThreshold    *float64       `yaml:"scaleDownUtilizationThreshold,omitempty"`
	ScaleDownUnneededTime            *time.Duration `yaml:"scaleDownUnneededTime,omitempty"`
	ScaleDownUnreadyTime             *time.Duration `yaml:"scaleDownUnreadyTime,omitempty"`
	ScaleDownGPUUtilizationThreshold *float64       `yaml:"scaleDownGpuUtilizationThreshold,omitempty"`
	MaxNodeProvisionTime             *time.Duration `yaml:"maxNodeProvisionTime,omitempty"`
	ZeroOrMaxNodeScaling             *bool          `yaml:"zeroOrMaxNodeScaling,omitempty"`
	IgnoreDaemonSetsUtilization      *bool          `yaml:"ignoreDaemonSetsUtilization,omitempty"`
}

// Kubeadm adjusts how nodes run kubeadm.
type Kubeadm struct {
	// Endpoint, TokenFile and CACertHash each replace what is otherwise discovered or issued.
	Endpoint   string   `yaml:"endpoint,omitempty" format:"apiAddress"`
	TokenFile  string   `yaml:"tokenFile,omitempty" format:"tokenFile"`
	CACertHash string   `yaml:"caCertHash,omitempty" format:"caHash"`
	InitArgs   []string `yaml:"initArgs,omitempty" format:"kubeadmArg"`
	JoinArgs   []string `yaml:"joinArgs,omitempty" format:"kubeadmArg"`
	// KubeletArgs maps flag names, without dashes, to values.
	KubeletArgs map[string]string `yaml:"kubeletArgs,omitempty" keys:"flag kubeletFlag"`
	// Patches maps the file names of a kubeadm patches directory to their content.
	Patches map[string]string `yaml:"patches,omitempty" keys:"patchName" format:"yaml"`
	// Config holds further YAML documents for kubeadm init, such as a KubeProxyConfiguration.
	Config string `yaml:"config,omitempty" format:"yaml"`
}

// KubeletPatches returns those of Patches that are for a kubelet.
func (k Kubeadm) KubeletPatches() map[string]string {
	patches := maps.Clone(k.Patches)
	maps.DeleteFunc(patches, func(name, _ string) bool { return !strings.HasPrefix(name, "kubeletconfiguration") })
	return patches
}

// Mirrors redirects what guests download.
type Mirrors struct {
	// Ubuntu replaces the distribution's package archive.
	Ubuntu string `yaml:"ubuntu,omitempty" format:"url mirror"`
	// Kubernetes replaces https://pkgs.k8s.io.
	Kubernetes string `yaml:"kubernetes,omitempty" format:"url mirror"`
	// GitHub replaces https://github.com, from which the host fetches the definitions of Gateway API.
	GitHub string `yaml:"github,omitempty" format:"url mirror"`
	// Registries maps a registry's host to the URL of its mirror.
	Registries map[string]string `yaml:"registries,omitempty" keys:"registry" format:"url mirror"`
}

// Proxy is the HTTP proxy through which guests download.
type Proxy struct {
	HTTP    string   `yaml:"http,omitempty" format:"url proxy"`
	HTTPS   string   `yaml:"https,omitempty" format:"url proxy"`
	NoProxy []string `yaml:"noProxy,omitempty" format:"noProxy"`
}

// Exceptions is the value of no_proxy. The cluster's own traffic stays direct, as CNI plugins inherit containerd's proxy.
func (p Proxy) Exceptions() string {
	const never = "localhost,127.0.0.0/8,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,.svc,.cluster.local"
	return strings.Join(append([]string{never}, p.NoProxy...), ",")
}

// Autoscaler describes the cluster-autoscaler's Deployment.
type Autoscaler struct {
	Deploy bool `yaml:"deploy"`
	// Defaults says whose defaults the flags start from.
	Defaults string `yaml:"defaults"`
	// Version and Image are empty for the release that matches the cluster.
	Version string `yaml:"version,omitempty"`
	Image   string `yaml:"image,omitempty" format:"containerImage"`
	Flags   Flags  `yaml:"flags,omitempty" keys:"flag"`
}

// The values of Autoscaler.Defaults.
const (
	DefaultsFast     = "fast"
	DefaultsUpstream = "upstream"
)

// Multipass says how the multipass program is run.
type Multipass struct {
	Command string `yaml:"command" format:"command"`
	// Parallelism limits the VMs that boot, install or join at once.
	Parallelism int `yaml:"parallelism"`
	// Clone is false to launch and install every VM even where Multipass can clone.
	Clone    bool     `yaml:"clone"`
	Timeouts Timeouts `yaml:"timeouts"`
}

// Metrics configures the Prometheus endpoint.
type Metrics struct {
	Listen string `yaml:"listen" format:"listenAddress"`
}
