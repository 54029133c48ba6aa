// Package variants reads the settings that the command line changes for a run.
package variants

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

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
	if options.Autoscaler == "" {
		err = sandbox.CheckOfficial(options.Config)
	}
	return options, cmp.Or(sandbox.Check(options.Config), err)
}
