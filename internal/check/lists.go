package check

import (
	"slices"
)

func sortedUnique(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

// sameItems compares two lists, whatever their order.
func sameItems(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
