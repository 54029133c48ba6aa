package importer

import (
	"maps"
	"slices"
)

func filter[T any](all []T, wanted func(T) bool) (kept []T) {
	for _, one := range all {
		if wanted(one) {
			kept = append(kept, one)
		}
	}
	return kept
}

// partition returns the parts in the order of their keys.
func partition[T any](all []T, keyOf func(T) string) (parts [][]T) {
	byKey := map[string][]T{}
	for _, one := range all {
		key := keyOf(one)
		byKey[key] = append(byKey[key], one)
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		parts = append(parts, byKey[key])
	}
	return parts
}
