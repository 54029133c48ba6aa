// Package masterkube makes, parks and removes a whole cluster: a control plane VM, its add-ons and
// the autoscaler, around the provider.
package masterkube

import (
	"os"
	"path/filepath"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/masterkube/progress"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/lifecycle"
)

// The files that this package keeps in the state directory.
const (
	logFile   = "provider.log"
	probeFile = "doctor-vm"
)

const (
	flannelImage       = "ghcr.io/flannel-io/flannel:v0.27.4"
	metricsServerImage = "registry.k8s.io/metrics-server/metrics-server:v0.8.1"
)

// Cluster is a cluster as its user describes it. It need not exist.
type Cluster struct {
	// Config has the defaults of its budget applied.
	Config *config.Config
	// Dir is the state directory.
	Dir    string
	Report progress.Reporter
}

func (c Cluster) path(file string) string { return filepath.Join(c.Dir, file) }

func (c Cluster) timeouts() config.Timeouts { return c.Config.Multipass.Timeouts }

func (c Cluster) inDefaultDir() bool {
	dir, err := statedir.Cluster(c.Config.Cluster)
	return err == nil && dir == c.Dir
}

// inUsersDir has its meaning only before we have written to the state directory.
func (c Cluster) inUsersDir() bool {
	_, err := os.Stat(c.Dir)
	return err == nil && !c.inDefaultDir()
}

// drivers are those of a control plane that has, or is to have, these ranges. The caller closes their Guests.
func (c Cluster) drivers(ranges kubeadm.Ranges) (driver.Set, error) {
	options := kubeadm.Options{
		Config: c.Config, StateDir: c.Dir, Version: c.Config.KubernetesVersion, ImageRepository: kubeadm.ImageRepository(c.Config), Ranges: ranges,
	}
	if c.Config.CNI == config.CNIFlannel {
		options.OwnPodNetwork, options.Images = true, []string{flannelImage}
	}
	return driver.New(options)
}

// nodeNames returns the VMs that are workers, or are becoming ones. A Node has its VM's name.
func nodeNames(p *provider.Provider) []string {
	var names []string
	for _, machine := range p.Status().Machines {
		if machine.Role == lifecycle.RoleNode {
			names = append(names, machine.Name)
		}
	}
	return names
}
