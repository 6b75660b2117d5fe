package tui

import (
	"cmp"
	"os"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

// completions are what the focused field's text could become. There are none once it is one of them.
func (f *form) completions() []string {
	field := f.focused()
	typed := strings.TrimSpace(field.value.get())
	if field.complete == nil || typed == "" {
		return nil
	}
	found := field.complete(typed)
	if slices.Contains(found, typed) {
		return nil
	}
	return found
}

// complete adds what all completions have in common or, if that is nothing, takes the first.
func (f *form) complete() {
	found, field := f.completions(), f.focused()
	common := found[0]
	for _, other := range found {
		for !strings.HasPrefix(other, common) {
			common = common[:len(common)-1]
		}
	}
	common = strings.ToValidUTF8(common, "")
	if len(common) <= len(strings.TrimSpace(field.value.get())) {
		common = found[0]
	}
	f.input = newInput(common)
	f.take(field, tea.KeyMsg{Type: tea.KeyTab})
}

// completionLines show the last part of each.
func completionLines(found []string, indent string, width int) []string {
	if len(found) == 0 {
		return nil
	}
	names := lists.Map(found[:min(len(found), 20)], func(text string) string {
		return clean(text[strings.LastIndex(strings.TrimSuffix(text, "/"), "/")+1:])
	})
	return painted(faint, firstLines(hang(indent, strings.Join(names, "  "), width), 2, width))
}

// pathsFrom completes a path on this machine. A relative one starts at the cluster file's folder.
func pathsFrom(c *spec.Cluster) func(typed string) []string {
	return func(typed string) (paths []string) {
		cut := strings.LastIndex(typed, "/") + 1
		folder, begun := typed[:cut], typed[cut:]
		// A folder that cannot be read has nothing to offer.
		entries, _ := os.ReadDir(c.LocalPath(cmp.Or(folder, ".")))
		for _, entry := range entries {
			name := entry.Name()
			isHidden := strings.HasPrefix(name, ".") && begun == ""
			if !strings.HasPrefix(name, begun) || isHidden {
				continue
			}
			if entry.IsDir() {
				name += "/"
			}
			paths = append(paths, folder+name)
		}
		return paths
	}
}
