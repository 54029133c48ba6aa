package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/yamlfile"
)

const (
	maxFileMiB       = 4
	maxProblemsShown = 20
	maxDepth         = 64
)

// checkLimits finds what would make a later reader of the document slow, and keys that are repeated.
func checkLimits(path string, document *yaml.Node) error {
	var problems []error
	refuse := func(line int, format string, args ...any) {
		problems = append(problems, fmt.Errorf("%s:%d: %s", path, line, fmt.Sprintf(format, args...)))
	}
	yamlfile.Walk(document, func(keys []string, value *yaml.Node) {
		var entries []yamlfile.Entry
		if len(keys) == 0 || keys[len(keys)-1] != "<<" { // Its keys have been counted where they are merged.
			entries, _ = yamlfile.Entries(value)
		}
		if len(entries) > yamlfile.MaxKeys {
			refuse(value.Line, "a mapping has %d keys; the limit is %d", len(entries), yamlfile.MaxKeys)
		}
		if i := slices.IndexFunc(entries, func(entry yamlfile.Entry) bool { return entry.Repeats != nil }); i >= 0 {
			refuse(entries[i].Key.Line, "the key %.50q is already set on line %d", entries[i].Key.Value, entries[i].Repeats.Line)
		}
		if len(keys) == maxDepth+1 {
			refuse(value.Line, "it is nested too deeply; the limit is %d levels", maxDepth)
		}
		if value.Kind == yaml.ScalarNode && len(keys) <= maxDepth && holdsQuantity(keys) {
			if value.ShortTag() == "!!binary" {
				refuse(value.Line, "a quantity cannot be !!binary; write it as text")
			} else if _, err := config.ParseQuantity(value.Value); errors.Is(err, config.ErrQuantityLimit) {
				refuse(value.Line, "%v", err)
			}
		}
	})
	return joinProblems(problems)
}

func holdsQuantity(keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool {
		return slices.Contains([]string{"capacity", "allocatable", "requests", "limits", "overhead", "sizelimit", "divisor"}, strings.ToLower(key))
	})
}

// joinProblems is errors.Join that shows only the first problems, and counts the rest.
func joinProblems(problems []error) error {
	problems = slices.DeleteFunc(problems, func(err error) bool { return err == nil })
	if hidden := len(problems) - maxProblemsShown; hidden > 0 {
		problems = append(problems[:maxProblemsShown], fmt.Errorf("and %d more", hidden))
	}
	return errors.Join(problems...)
}
