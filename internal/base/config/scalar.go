package config

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// scalar reads a text as one type, whether or not the file quotes it.
type scalar struct {
	parse   func(text string) (any, error)
	example string
}

var scalars = map[reflect.Type]scalar{
	reflect.TypeFor[string]():            {func(text string) (any, error) { return text, nil }, `"text in quotes"`},
	reflect.TypeFor[bool]():              trimmed(parseBool, "true"),
	reflect.TypeFor[Size]():              trimmed(parseSize, "4Gi"),
	reflect.TypeFor[corev1.Taint]():      trimmed(parseTaint, `"dedicated=batch:NoSchedule"`),
	reflect.TypeFor[resource.Quantity](): trimmed(ParseQuantity, "500m"),
	reflect.TypeFor[int]():               number(strconv.Atoi, "a whole number", "2"),
	reflect.TypeFor[float64]():           number(parseFinite, "a number", "0.5"),
	reflect.TypeFor[time.Duration]():     number(time.ParseDuration, "a duration with a unit (s, m or h)", "90s"),
}

func trimmed[T any](parse func(string) (T, error), example string) scalar {
	return scalar{func(text string) (any, error) { return parse(strings.TrimSpace(text)) }, example}
}

// number replaces the errors of the standard library, which are not written for users.
func number[T any](parse func(string) (T, error), kind, example string) scalar {
	return trimmed(func(text string) (T, error) {
		value, err := parse(text)
		if err != nil {
			return value, fmt.Errorf("%s is not %s, such as %s", quote(text), kind, example)
		}
		return value, nil
	}, example)
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%s is not allowed; use true or false", quote(text))
}

func parseFinite(text string) (float64, error) {
	value, err := strconv.ParseFloat(text, 64)
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, strconv.ErrRange
	}
	return value, err
}
