package config

import (
	"errors"
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"
)

const maxQuantityLength = 64

// ErrQuantityLimit is for a quantity that Kubernetes' parser could work on for minutes.
var ErrQuantityLimit = errors.New("the limit is 64 characters, and an exponent of two digits")

// longExponent also matches an exponent without a number, which Kubernetes takes for zero.
var longExponent = regexp.MustCompile(`([\d.]|^[-+]?)[eE][-+]?\d{3}`)

// ParseQuantity reads a Kubernetes quantity, such as 500m or 8Gi.
func ParseQuantity(text string) (resource.Quantity, error) {
	if len(text) > maxQuantityLength || longExponent.MatchString(text) {
		return resource.Quantity{}, fmt.Errorf("%s is not a usable quantity; %w", quote(text), ErrQuantityLimit)
	}
	quantity, err := resource.ParseQuantity(text)
	if err != nil {
		return quantity, fmt.Errorf("%s is not a quantity, such as 500m or 8Gi", quote(text))
	}
	return quantity, nil
}
