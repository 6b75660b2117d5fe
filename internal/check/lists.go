package check

import (
	"slices"
)

// find returns the first item that is wanted.
func find[T any](items []T, wanted func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(items, wanted); i >= 0 {
		return items[i], true
	}
	return found, false
}

// partition returns the items that are wanted and the others, both in their order.
func partition[T any](items []T, wanted func(T) bool) (kept, rest []T) {
	for _, item := range items {
		if wanted(item) {
			kept = append(kept, item)
		} else {
			rest = append(rest, item)
		}
	}
	return kept, rest
}

// filter returns the items that are wanted.
func filter[T any](items []T, wanted func(T) bool) []T {
	kept, _ := partition(items, wanted)
	return kept
}

func sortedUnique(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

// sameItems compares two lists, whatever their order.
func sameItems(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// lastLines returns at most n lines from the end of a log.
func lastLines(log []string, n int) []string { return log[max(0, len(log)-n):] }
