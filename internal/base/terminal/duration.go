package terminal

import (
	"regexp"
	"time"
)

var idleUnits = regexp.MustCompile(`([hm])(0m)?0s$`)

// Duration writes 1h for 1h0m0s, as people do.
func Duration(d time.Duration) string { return idleUnits.ReplaceAllString(d.String(), "$1") }
