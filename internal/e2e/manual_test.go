//go:build lab

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var codeBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

// follow does what a section of the manual shows. A yaml block goes into the cluster file, and a sh block is run.
// moreUsers are listed beside those of the page.
func (r *rig) follow(page, heading string, moreUsers ...any) {
	r.t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", "docs", page))
	r.check(err)
	_, section, _ := strings.Cut(string(text), "## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	blocks := codeBlock.FindAllStringSubmatch(section, -1)
	if len(blocks) == 0 {
		r.t.Fatalf("%s has no commands under %q", page, heading)
	}
	for _, block := range blocks {
		switch language, code := block[1], block[2]; language {
		case "yaml":
			r.check(yaml.Unmarshal([]byte(code), &r.file))
			if len(moreUsers) > 0 {
				r.file.Auth["users"] = append(r.file.Auth["users"].([]any), moreUsers...)
			}
			r.save()
		case "sh":
			r.exec("sh", "-ec", code).exits(0)
		}
	}
}
