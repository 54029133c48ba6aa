// Package autoscaler holds the flags with which we run the stock cluster-autoscaler.
package autoscaler

import (
	"maps"
	"slices"
	"time"

	"multipass-autoscaler/internal/config"
)

// Args returns the autoscaler's command line, sorted. It reacts in seconds where the autoscaler's
// defaults take ten minutes. The flags in extra, named without dashes, are for the place where it
// runs. Those in the config file have the last word.
func Args(cfg *config.Config, cloudConfig string, extra map[string]string) []string {
	flags := map[string]string{
		"cloud-provider":          "externalgrpc",
		"cloud-config":            cloudConfig,
		"max-node-provision-time": provisionTime(cfg.Multipass.Timeouts.Launch).String(),

		"scan-interval":          "2s",
		"frequent-loops-enabled": "true",
		// Without this, the autoscaler ignores pods that are under two seconds old.
		"bypassed-scheduler-names": "default-scheduler",

		"scale-down-unneeded-time":            "1m",
		"scale-down-delay-after-add":          "1m",
		"scale-down-unready-time":             "2m",
		"unremovable-node-recheck-timeout":    "30s",
		"node-delete-delay-after-taint":       "1s",
		"initial-node-group-backoff-duration": "30s",
		"max-node-group-backoff-duration":     "2m",
		// The default is ten years, for which a group's new size would go unnoticed.
		"node-info-cache-expire-time": "1m",
	}
	maps.Copy(flags, extra)
	maps.Copy(flags, cfg.Autoscaler.Flags)

	args := make([]string, 0, len(flags))
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		args = append(args, "--"+name+"="+flags[name])
	}
	return args
}

// provisionTime outlasts our own deadline, so that the autoscaler hears why a launch failed, and
// also its two-minute cache of instances.
func provisionTime(launchDeadline time.Duration) time.Duration {
	return max(launchDeadline+time.Minute, 5*time.Minute)
}
