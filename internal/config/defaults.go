package config

import (
	"fmt"
	"time"

	"github.com/shirou/gopsutil/v4/mem"
)

const defaultImage = "24.04"

// Default is the configuration that applies when there is no file.
func Default() *Config {
	small := defaultGroup()
	small.Name = "small"
	small.Image = defaultImage
	small.Standby.Stopped = 1
	return &Config{
		Cluster:           "dev",
		KubernetesVersion: "1.36",
		Image:             defaultImage,
		ControlPlane:      defaultShape(),
		NodeGroups:        []NodeGroup{small},
		CNI:               CNIFlannel,
		Autoscaler:        Autoscaler{Deploy: true},
		Multipass: Multipass{
			Command:     "multipass",
			Parallelism: 4,
			Clone:       true,
			Timeouts:    Timeouts{Launch: defaultLaunch, Command: Timeouts{}.defaultCommand()},
		},
		Endpoints: Endpoints{Image: SidecarImage, Resync: 5 * time.Minute},
		Metrics:   Metrics{Listen: "127.0.0.1:0"},
	}
}

// defaultShape fits four times into the default budget of a 16 GB host.
func defaultShape() Shape { return Shape{CPUs: 2, Memory: 2 * GiB, Disk: 10 * GiB} }

func defaultGroup() NodeGroup { return NodeGroup{Max: 5, Shape: defaultShape(), Join: true} }

// OrHostDefault returns the budget with about half of the host's memory in place of no memory limit.
func (b Budget) OrHostDefault() (Budget, error) {
	if b.Memory != 0 {
		return b, nil
	}
	host, err := mem.VirtualMemory()
	if err != nil {
		return Budget{}, fmt.Errorf("read the host's memory size (set budget.memory to do without it): %w", err)
	}
	b.Memory = memoryShare(Size(host.Total))
	return b, nil
}

// memoryShare rounds up to whole GiB because a host reports less memory than it was sold with.
func memoryShare(host Size) Size { return (host/2 + GiB - 1) / GiB * GiB }
