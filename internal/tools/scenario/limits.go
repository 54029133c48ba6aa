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
	var problems problemList
	yamlfile.Walk(document, func(keys []string, value *yaml.Node) {
		refuse := func(line int, format string, args ...any) {
			problems.add(fmt.Errorf("%s:%d: %s", path, line, fmt.Sprintf(format, args...)))
		}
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
	return problems.err()
}

func holdsQuantity(keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool {
		return slices.Contains([]string{"capacity", "allocatable", "requests", "limits", "overhead", "sizelimit", "divisor"}, strings.ToLower(key))
	})
}

// problemList keeps the first problems, and counts the rest.
type problemList struct {
	shown  []error
	hidden int
}

func (l *problemList) add(err error) {
	switch {
	case err == nil:
	case len(l.shown) < maxProblemsShown:
		l.shown = append(l.shown, err)
	default:
		l.hidden++
	}
}

func (l *problemList) err() error {
	if l.hidden > 0 {
		return errors.Join(append(l.shown, fmt.Errorf("and %d more", l.hidden))...)
	}
	return errors.Join(l.shown...)
}
