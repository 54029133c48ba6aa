package autoscaler

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"multipass-autoscaler/internal/base/config"
)

const expanderNames = "random|most-pods|least-waste|least-nodes|price|priority|grpc"

var (
	helmSuffix  = regexp.MustCompile(`_\d+$`)
	expanders   = regexp.MustCompile(`^(` + expanderNames + `)(,(` + expanderNames + `))*$`)
	numberRange = regexp.MustCompile(`^\d+:\d+$`)
)

// CheckFlags refuses the flags with which the autoscaler would exit, or that it would pass over.
func CheckFlags(cfg *config.Config, report config.Report) {
	for name, values := range cfg.Autoscaler.Flags {
		if err := checkFlag(name, values); err != nil {
			report("autoscaler.flags."+name, "%v", err)
		}
	}
}

func checkFlagNames(cfg *config.Config, minor uint, report config.Report) {
	for name, values := range cfg.Autoscaler.Flags {
		switch flag, known := knownFlags()[name]; {
		case checkFlag(name, values) != nil: // CheckFlags reports it.
		case !known:
			report("autoscaler.flags."+name, "is not a flag of cluster-autoscaler;%s for a build that has it, set autoscaler.image",
				config.DidYouMean(name, slices.Sorted(maps.Keys(knownFlags()))))
		case minor < flag.first || minor > flag.last:
			report("autoscaler.flags."+name, "is a flag of cluster-autoscaler 1.%d to 1.%d, and this cluster gets 1.%d; remove it", flag.first, flag.last, minor)
		}
	}
}

func checkFlag(name string, values []string) error {
	switch kind := knownFlags()[name].kind; {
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
	case name == "expander" && !expanders.MatchString(values[0]):
		return fmt.Errorf("%.40q is not a list of expanders, with commas; they are %s", values[0], strings.ReplaceAll(expanderNames, "|", ", "))
	case (name == "cores-total" || name == "memory-total") && !numberRange.MatchString(values[0]):
		return fmt.Errorf("%.40q is not a range; write MIN:MAX, such as 0:64", values[0])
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
