package plan

import (
	"slices"

	"etcdwiz/internal/facts"
)

// where returns the items that keep accepts.
func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func names(seats []facts.Seat) []string {
	var list []string
	for _, s := range seats {
		list = append(list, s.Name)
	}
	return list
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
