package autoscaler

import (
	_ "embed"
	"fmt"
	"strings"
	"sync"
)

// NewestKnown is the last minor release whose flags are in known-flags.txt.
const NewestKnown = 36

//go:embed known-flags.txt
var flagTable string

// knownFlag is the kind of value that a flag takes, and the minor releases that have the flag.
type knownFlag struct {
	kind        string
	first, last uint
}

var knownFlags = sync.OnceValue(func() map[string]knownFlag {
	flags := map[string]knownFlag{}
	for line := range strings.Lines(flagTable) {
		var flag knownFlag
		if _, err := fmt.Sscan(line, &flag.kind, &flag.first, &flag.last); err == nil {
			for _, name := range strings.Fields(line)[3:] {
				flags[name] = flag
			}
		}
	}
	return flags
})

// IsFlag reports whether any release that we know has a flag.
func IsFlag(name string) bool { return knownFlags()[name].kind != "" }
