package autoscaler

import (
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"multipass-autoscaler/internal/config"
)

// NewestKnown is the last minor release whose flags are in known-flags.txt.
const NewestKnown = 36

//go:embed known-flags.txt
var knownFlags string

// flagKinds maps each known flag to the kind of value that it takes.
var flagKinds = sync.OnceValue(func() map[string]string {
	kinds := map[string]string{}
	for line := range strings.Lines(knownFlags) {
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			for _, name := range words[1:] {
				kinds[name] = words[0]
			}
		}
	}
	return kinds
})

var helmSuffix = regexp.MustCompile(`_\d+$`)

// CheckFlags refuses the flags with which the autoscaler would exit, or that it would pass over.
func CheckFlags(cfg *config.Config, report config.Report) {
	for name, values := range cfg.Autoscaler.Flags {
		if err := checkFlag(name, values); err != nil {
			report("autoscaler.flags."+name, "%v", err)
		}
	}
}

// CheckFlagNames is for a release whose flags we know.
func CheckFlagNames(cfg *config.Config, report config.Report) {
	for name, values := range cfg.Autoscaler.Flags {
		if kindOf(name) == "" && checkFlag(name, values) == nil {
			report("autoscaler.flags."+name, "is not a flag of cluster-autoscaler;%s for a build that has it, set autoscaler.image",
				config.DidYouMean(name, slices.Sorted(maps.Keys(flagKinds()))))
		}
	}
}

func kindOf(name string) string { return flagKinds()[strings.ReplaceAll(name, "_", "-")] }

func checkFlag(name string, values []string) error {
	switch kind := kindOf(name); {
	case name == "cloud-config", name == "cloud-provider" && !slices.Equal(values, []string{cloudProvider}):
		return fmt.Errorf("is what leads the autoscaler to this provider, as %s; remove it", cloudProvider)
	case name == "nodes", name == "node-group-auto-discovery":
		return fmt.Errorf("has no effect with %s; describe the groups under nodeGroups", cloudProvider)
	case helmSuffix.MatchString(name):
		return fmt.Errorf("is how Helm repeats a flag; write a list, as in %s: [a, b]", helmSuffix.ReplaceAllString(name, ""))
	case kind == "":
		return nil
	case len(values) == 0 && kind != "switch":
		return fmt.Errorf("has no value; give it one of the kind %s", kind)
	case len(values) > 1 && kind != "list":
		return fmt.Errorf("takes one value, and all but the last of these %d would be dropped; where it takes several, join them with commas", len(values))
	case len(values) == 1 && !isOfKind(values[0], kind):
		return fmt.Errorf("%.40q is not a value of the kind %s, such as %s", values[0], kind,
			map[string]string{"switch": "true", "duration": "90s", "integer": "3", "number": "0.5"}[kind])
	}
	return nil
}

func isOfKind(value, kind string) bool {
	var err error
	switch kind {
	case "switch":
		_, err = strconv.ParseBool(value)
	case "duration":
		_, err = time.ParseDuration(value)
	case "integer":
		_, err = strconv.ParseInt(value, 0, 64)
	case "number":
		_, err = strconv.ParseFloat(value, 64)
	}
	return err == nil
}
