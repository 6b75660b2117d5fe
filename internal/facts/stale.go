package facts

import (
	"fmt"
	"slices"
)

// FileIsStale reports whether the hosts were last changed from a cluster file that this laptop has not seen.
func (w World) FileIsStale() bool {
	applied := w.Journal().File
	return w.Record() != nil && applied != "" && applied != w.File && !slices.Contains(w.Laptop.Seen, applied)
}

// WhyFileIsStale says so in whole sentences.
func (w World) WhyFileIsStale() string {
	record := w.Record()
	changed := fmt.Sprintf("The hosts were last changed by %s at %s", record.By, When(record.At))
	if w.GitProblem != "" {
		return changed + ", from another cluster file. Yours may follow from that one, but its history cannot be read: " + w.GitProblem + "."
	}
	return changed + ", from a cluster file that this laptop has not seen."
}
