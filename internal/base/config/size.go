package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Size is a number of bytes.
type Size int64

// Sizes are powers of 1024, as they are to Multipass.
const (
	KiB Size = 1 << 10
	MiB Size = 1 << 20
	GiB Size = 1 << 30
	TiB Size = 1 << 40
)

// maxSize keeps sums over thousands of VMs far from overflow.
const maxSize = 1024 * TiB

// sizeUnits holds the initial of each power of 1024.
const sizeUnits = "BKMGT"

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(B|[KMGT]I?B?)$`)

// parseSize takes both Multipass's spellings (4G, 4GB, 4GiB) and Kubernetes's (4Gi).
func parseSize(text string) (Size, error) {
	match := sizePattern.FindStringSubmatch(strings.ToUpper(text))
	if match == nil {
		return 0, fmt.Errorf("%s is not a size; write a number and a unit (Ki, Mi, Gi or Ti), such as 4Gi, 1.5G or 4096M", quote(text))
	}
	number, err := strconv.ParseFloat(match[1], 64)
	bytes := math.Ldexp(number, 10*strings.IndexByte(sizeUnits, match[2][0]))
	if err != nil || bytes > float64(maxSize) {
		return 0, fmt.Errorf("%s is too large; the limit is %s", quote(text), maxSize)
	}
	return Size(math.Ceil(bytes)), nil
}

// String gives the exact size in the largest unit that divides it, such as 2Gi or 1536Mi.
func (s Size) String() string {
	for power := len(sizeUnits) - 1; power > 0 && s != 0; power-- {
		if unit := Size(1) << (10 * power); s%unit == 0 {
			return fmt.Sprintf("%d%ci", s/unit, sizeUnits[power])
		}
	}
	return fmt.Sprintf("%dB", int64(s))
}

// MarshalYAML writes the size with its unit. In JSON it stays a number of bytes.
func (s Size) MarshalYAML() (any, error) { return s.String(), nil }
