package render

import "strings"

// A server certificate's file ends with a line that says which of its names came from tls.extra-sans.
// Only those go when the cluster file no longer lists them. Readers of PEM skip the line.
const extraSANsLabel = "# From tls.extra-sans:"

// ExtraSANsLine is that line.
func ExtraSANsLine(names []string) string {
	return strings.Join(append([]string{extraSANsLabel}, names...), " ") + "\n"
}

// ExtraSANsIn reads the names from a certificate file's text, or returns false if it has no such line.
func ExtraSANsIn(text string) (names []string, found bool) {
	_, rest, found := strings.Cut(text, "\n"+extraSANsLabel)
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(line), found
}
