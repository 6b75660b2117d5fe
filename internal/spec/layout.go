package spec

import (
	"bytes"
	"strings"
)

// relayout gives the lines of fresh that are also in old their old spacing, the blank lines before
// them, and old's line ends, all of which the YAML encoder drops. Two lines are the same if their
// keys are. The result may mean something else, so the caller must check it.
func relayout(fresh, old []byte, key func(line string) string) []byte {
	written := map[string][]string{}
	gap := ""
	for line := range strings.Lines(strings.ReplaceAll(string(old), "\r\n", "\n")) {
		if strings.TrimSpace(line) == "" {
			gap += "\n"
			continue
		}
		written[key(line)] = append(written[key(line)], gap+strings.TrimSuffix(line, "\n")+"\n")
		gap = ""
	}
	var out []byte
	for line := range strings.Lines(string(fresh)) {
		if same := written[key(line)]; len(same) > 0 {
			out, written[key(line)] = append(out, same[0]...), same[1:]
		} else if line != "\n" {
			out = append(out, line...)
		}
	}
	if bytes.Contains(old, []byte("\r\n")) {
		return bytes.ReplaceAll(out, []byte("\n"), []byte("\r\n"))
	}
	return out
}

func squeeze(line string) string { return strings.Join(strings.Fields(line), "") }

func squeezeIndented(line string) string {
	return line[:len(line)-len(strings.TrimLeft(line, " "))] + squeeze(line)
}
