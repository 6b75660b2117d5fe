// Package suggest finds the word that someone most likely meant.
package suggest

import "strings"

// Nearest returns the candidate closest to word, or "" if none is close enough to be a slip.
// Letter case, and underscores for dashes, count for nothing.
func Nearest(word string, among []string) string {
	typed := fold(word)
	best, least := "", max(1, (len(typed)+1)/3)+1
	for _, candidate := range among {
		known := fold(candidate)
		if max(len(typed)-len(known), len(known)-len(typed)) >= least {
			continue
		}
		if d := distance(typed, known); d < least {
			best, least = candidate, d
		}
	}
	return best
}

func fold(word string) []rune {
	return []rune(strings.ReplaceAll(strings.ToLower(word), "_", "-"))
}

// distance counts the insertions, deletions, substitutions and swaps that turn a into b.
func distance(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			change := old[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
