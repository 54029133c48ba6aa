package config

import "time"

const defaultImage = "24.04"

// Default is the configuration that applies when there is no file.
func Default() *Config {
	small := defaultGroup()
	small.Name = "small"
	small.Image = defaultImage
	small.Standby.Asleep = 1
	return &Config{
		Cluster:           "dev",
		KubernetesVersion: "1.36",
		Image:             defaultImage,
		ControlPlane:      defaultShape(),
		NodeGroups:        []NodeGroup{small},
		Registry:          Registry{CacheSize: 10 * GiB},
		LoadBalancer:      true,
		CNI:               CNIFlannel,
		Autoscaler:        Autoscaler{Deploy: true, Defaults: DefaultsFast},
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
