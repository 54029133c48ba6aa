// Package config reads, completes and checks the configuration file.
package config

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Config is a checked configuration with every default filled in and every host path absolute.
type Config struct {
	// Cluster is the prefix of every VM name.
	Cluster           string
	Kubeconfig        string
	Context           string
	Listen            string
	AdvertiseAddress  string
	KubernetesVersion string
	Image             string
	Budget            Budget
	ControlPlane      Shape
	NodeGroups        []NodeGroup
	Kubeadm           Kubeadm
	PreloadImages     []string
	Mirrors           Mirrors
	Proxy             Proxy
	CNI               string
	Manifests         []string
	Autoscaler        Autoscaler
	Multipass         Multipass
	Metrics           Metrics
}

// The values of Config.CNI.
const (
	CNIFlannel = "flannel"
	CNINone    = "none"
)

// Size is a number of bytes.
type Size int64

// Sizes are powers of 1024, as they are to Multipass.
const (
	MiB Size = 1 << 20
	GiB Size = 1 << 30
)

// Budget limits all our VMs together. Zero means that the file sets no limit.
type Budget struct {
	CPUs   int
	Memory Size
	Disk   Size
}

// Shape is the size of one VM.
type Shape struct {
	CPUs   int
	Memory Size
	Disk   Size
}

// NodeGroup is a set of like nodes that grows and shrinks as one.
type NodeGroup struct {
	Name     string
	Min, Max int
	Shape
	Image string
	// Join is false for an image that joins the cluster by itself.
	Join         bool
	Labels       map[string]string
	Taints       []corev1.Taint
	PricePerHour float64
	Standby      Standby
	// Mounts maps host directories to guest directories.
	Mounts map[string]string
	// CloudInit holds yaml.v2 values.
	CloudInit map[string]any
	// Autoscaling is nil unless the group overrides the autoscaler's flags.
	Autoscaling *Autoscaling
}

// Standby says how many prepared VMs wait for a group's next request.
type Standby struct {
	Running int
	Stopped int
}

// Autoscaling overrides the autoscaler's flags for one group. Zero keeps the flag's value.
type Autoscaling struct {
	ScaleDownUtilizationThreshold float64
	ScaleDownUnneededTime         time.Duration
	ScaleDownUnreadyTime          time.Duration
}

// Kubeadm adjusts how nodes run kubeadm.
type Kubeadm struct {
	// Endpoint, TokenFile and CACertHash each replace what is otherwise discovered or issued.
	Endpoint   string
	TokenFile  string
	CACertHash string
	InitArgs   []string
	JoinArgs   []string
	// KubeletArgs maps flag names, without dashes, to values.
	KubeletArgs map[string]string
	// Patches maps the file names of a kubeadm patches directory to their content.
	Patches map[string]string
	// Config holds further YAML documents for kubeadm init, such as a KubeProxyConfiguration.
	Config string
}

// Mirrors redirects what guests download.
type Mirrors struct {
	// Ubuntu replaces the distribution's package archive.
	Ubuntu string
	// Kubernetes replaces https://pkgs.k8s.io.
	Kubernetes string
	// Registries maps a registry's host to the URL of its mirror.
	Registries map[string]string
}

// Proxy is the HTTP proxy through which guests download.
type Proxy struct {
	HTTP    string
	HTTPS   string
	NoProxy []string
}

// Autoscaler describes the cluster-autoscaler's Deployment.
type Autoscaler struct {
	Deploy bool
	// Image is empty for the release that matches the cluster.
	Image string
	// Flags maps flag names, without dashes, to values.
	Flags map[string]string
}

// Multipass says how the multipass program is run.
type Multipass struct {
	Command string
	// Parallelism limits the VMs that boot, install or join at once.
	Parallelism int
	// Clone is false to launch and install every VM even where Multipass can clone.
	Clone    bool
	Timeouts Timeouts
}

// Timeouts bounds the waits for Multipass.
type Timeouts struct {
	// Launch runs from a request until its node is Ready, queueing included.
	Launch time.Duration
	// Command bounds a command that waits for no boot.
	Command time.Duration
}

// Metrics configures the Prometheus endpoint.
type Metrics struct {
	Listen string
}
