package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// parseScalar reads text as a value of like's type, whether or not the file quotes it.
func parseScalar(text string, like any) (value any, err error) {
	var kind string
	trimmed := strings.TrimSpace(text)
	switch like.(type) {
	case Size:
		return parseSize(trimmed)
	case corev1.Taint:
		return parseTaint(trimmed)
	case bool:
		return parseBool(trimmed)
	case int:
		kind = "a whole number"
		value, err = strconv.Atoi(trimmed)
	case float64:
		kind = "a number"
		value, err = parseFinite(trimmed)
	case time.Duration:
		kind = "a duration with a unit (s, m or h)"
		value, err = time.ParseDuration(trimmed)
	default:
		return text, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not %s, such as %s", quote(text), kind, example(like))
	}
	return value, nil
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
	number, err := strconv.ParseFloat(text, 64)
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, strconv.ErrRange
	}
	return number, err
}

func example(like any) string {
	switch like.(type) {
	case Size:
		return "4Gi"
	case corev1.Taint:
		return `"dedicated=batch:NoSchedule"`
	case bool:
		return "true"
	case int:
		return "2"
	case float64:
		return "0.5"
	case time.Duration:
		return "90s"
	}
	return `"text in quotes"`
}
