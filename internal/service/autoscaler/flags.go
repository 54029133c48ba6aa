// Package autoscaler knows the stock cluster-autoscaler: its flags, and its status.
package autoscaler

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/marks"
)

const cloudProvider = "externalgrpc"

// labelsOfOneGroup differ between any two groups, which would then never count as similar. The autoscaler adds the last itself.
var labelsOfOneGroup = []string{marks.GroupLabel, corev1.LabelInstanceTypeStable, corev1.LabelInstanceType}

// Args returns the autoscaler's command line, sorted. The flags in extra are for the place where it
// runs. Those in the config file have the last word.
func Args(cfg *config.Config, cloudConfig string, extra config.Flags) []string {
	flags := config.Flags{"cloud-provider": {cloudProvider}, "cloud-config": {cloudConfig}}
	if cfg.Autoscaler.Defaults != config.DefaultsUpstream {
		for name, value := range tuning(cfg) {
			flags[name] = []string{value}
		}
	}
	maps.Copy(flags, extra)
	maps.Copy(flags, cfg.Autoscaler.Flags)
	if _, ownRule := flags["balancing-label"]; !ownRule {
		ours := slices.Clone(labelsOfOneGroup)
		if len(cfg.Hosts) > 0 {
			ours = append(ours, marks.HostLabel)
		}
		others := slices.DeleteFunc(slices.Clone(flags["balancing-ignore-label"]), func(label string) bool { return slices.Contains(ours, label) })
		flags["balancing-ignore-label"] = slices.Concat(ours, others)
	}
	return Render(flags)
}

// Render returns flags as a command line, sorted.
func Render(flags config.Flags) (args []string) {
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		if len(flags[name]) == 0 {
			// Alone, a flag that needs a value would take the next one for it.
			args = append(args, "--"+name+"=true")
		}
		for _, value := range flags[name] {
			args = append(args, "--"+name+"="+value)
		}
	}
	return args
}

// Shown returns the arguments that bear on the autoscaler's decisions, with the config's secrets hidden.
func Shown(cfg *config.Config, args []string) []string {
	shown := []string{}
	for _, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		if !slices.Contains([]string{"--cloud-provider", "--cloud-config", "--kubeconfig", "--address", "--leader-elect", "--v"}, name) {
			shown = append(shown, cfg.Source.Secrets.Hide(arg))
		}
	}
	return shown
}

// tuning makes it react in seconds where its own defaults take ten minutes.
func tuning(cfg *config.Config) map[string]string {
	return map[string]string{
		"max-node-provision-time": provisionTime(cfg.Multipass.Timeouts.Launch).String(),

		// With a burst of 10, its first listings take two seconds.
		"kube-client-burst": "50",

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
		"node-info-cache-expire-time": "10s",
	}
}

// provisionTime outlasts our own deadline, so that the autoscaler hears why a launch failed, and
// also its two-minute cache of instances.
func provisionTime(launchDeadline time.Duration) time.Duration {
	return max(launchDeadline+time.Minute, 5*time.Minute)
}
