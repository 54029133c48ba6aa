// Package variants reads the settings that the command line changes for a run.
package variants

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/internal/tools/sandbox"
)

// MaxVariants limits the combinations of a comparison.
const MaxVariants = 16

// Variant is a choice of settings.
type Variant struct {
	Name     string
	Settings []config.Override
}

func split(flag, text string) (key, value string, err error) {
	key, value, found := strings.Cut(text, "=")
	if key = strings.TrimSpace(key); !found || key == "" {
		return "", "", fmt.Errorf("%s takes KEY=VALUE, not %.100q", flag, text)
	}
	return key, value, nil
}

// Set reads the values of --set.
func Set(texts []string) (settings []config.Override, err error) {
	for _, text := range texts {
		key, value, err := split("--set", text)
		if err != nil {
			return nil, err
		}
		settings = append(settings, config.Override{Key: key, Value: value})
	}
	return settings, nil
}

// Vary returns every combination of the values of --vary. A value that has commas stands in double quotes.
func Vary(texts []string) ([]Variant, error) {
	all := []Variant{{}}
	for _, text := range texts {
		key, list, err := split("--vary", text)
		if err != nil {
			return nil, err
		}
		reader := csv.NewReader(strings.NewReader(list))
		reader.TrimLeadingSpace = true
		values, err := reader.Read()
		switch {
		case err != nil || len(values) < 2 || slices.Contains(values, ""):
			return nil, fmt.Errorf(`--vary takes a key with two or more values, as in KEY=A,B or KEY='"A,B",C', not %.100q`, text)
		case len(all)*len(values) > MaxVariants:
			return nil, fmt.Errorf("--vary gives more than the limit of %d combinations", MaxVariants)
		}
		var combined []Variant
		for _, earlier := range all {
			for _, value := range values {
				name := strings.TrimSpace(earlier.Name + " " + strings.TrimPrefix(fullKey(key), flagPrefix) + "=" + value)
				combined = append(combined, Variant{name, append(slices.Clone(earlier.Settings), config.Override{Key: key, Value: value})})
			}
		}
		all = combined
	}
	return all, nil
}

const flagPrefix = "autoscaler.flags."

// fullKey takes a name with hyphens, which no key of the config has, or that of a known flag, for a flag of the autoscaler.
func fullKey(key string) string {
	if name := strings.TrimPrefix(key, "--"); !strings.Contains(name, ".") && (strings.Contains(name, "-") || autoscaler.IsFlag(name)) {
		return flagPrefix + name
	}
	return key
}

// Apply returns a sandbox's options with the settings in effect.
func Apply(options sandbox.Options, settings []config.Override) (sandbox.Options, error) {
	var overrides []config.Override
	taken := map[string]bool{}
	for _, setting := range settings {
		key := fullKey(setting.Key)
		if taken[key] {
			return options, fmt.Errorf("%s is given twice; give it once", setting.Key)
		}
		switch taken[key] = true; key {
		case sandbox.AutoscalerVariable:
			options.Autoscaler = setting.Value
			continue
		case "autoscaler.version":
			options.Autoscaler, overrides = "", append(overrides, config.Override{Key: "autoscaler.image"})
		case "autoscaler.image":
			options.Autoscaler, overrides = "", append(overrides, config.Override{Key: "autoscaler.version"})
		}
		if err := sandbox.CheckKey(key); err != nil {
			return options, err
		}
		overrides = append(overrides, config.Override{Key: key, Value: setting.Value})
	}
	if taken["autoscaler.version"] && taken["autoscaler.image"] || taken[sandbox.AutoscalerVariable] && (taken["autoscaler.version"] || taken["autoscaler.image"]) {
		return options, fmt.Errorf("autoscaler.version, autoscaler.image and %s each choose the autoscaler; give one of them", sandbox.AutoscalerVariable)
	}
	var err error
	if options.Config, err = options.Config.With(overrides...); err != nil {
		return options, fmt.Errorf("with the settings of the command line: %w", err)
	}
	return options, cmp.Or(sandbox.CheckWith(options.Config, options.Autoscaler), checkFlags(options, settings))
}

// checkFlags refuses those that nothing would heed.
func checkFlags(options sandbox.Options, settings []config.Override) error {
	for _, setting := range settings {
		switch {
		case !strings.HasPrefix(fullKey(setting.Key), "autoscaler."):
		case options.Autoscaler == sandbox.NoAutoscaler:
			return fmt.Errorf("%s would have no effect, as $%s is %s", setting.Key, sandbox.AutoscalerVariable, sandbox.NoAutoscaler)
		case len(Overriding(options.Config, setting.Key)) == len(options.Config.NodeGroups):
			return fmt.Errorf("%s would have no effect, as every group has its own value; change that, under nodeGroups.NAME.autoscaling", setting.Key)
		}
	}
	return nil
}

// Overriding names the groups that have a setting of their own in place of a flag.
func Overriding(cfg *config.Config, key string) (groups []string) {
	for _, group := range cfg.NodeGroups {
		own := ptr.Deref(group.Autoscaling, config.Autoscaling{})
		overrides := map[string]bool{
			"scale-down-utilization-threshold": own.ScaleDownUtilizationThreshold != nil, "scale-down-gpu-utilization-threshold": own.ScaleDownGPUUtilizationThreshold != nil,
			"scale-down-unneeded-time": own.ScaleDownUnneededTime != nil, "scale-down-unready-time": own.ScaleDownUnreadyTime != nil,
			"max-node-provision-time": own.MaxNodeProvisionTime != nil, "ignore-daemonsets-utilization": own.IgnoreDaemonSetsUtilization != nil,
		}
		if overrides[strings.TrimPrefix(fullKey(key), flagPrefix)] {
			groups = append(groups, group.Name)
		}
	}
	return groups
}
