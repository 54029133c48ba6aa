package config

// The limits are well above real use. They let a mistaken file fail at once.
const (
	// MaxFileSize limits the configuration file.
	MaxFileSize = 1 * MiB
	// MaxGroups limits the number of node groups.
	MaxGroups = 100
	// MaxGroupSize limits a group's max. It is the largest cluster that Kubernetes supports.
	MaxGroupSize = 5000

	maxItems          = 1000
	maxCloudInitDepth = 32
	maxProblemsShown  = 100
	maxStandby        = 100
	maxCPUs           = 1024
	maxParallelism    = 1000
)
