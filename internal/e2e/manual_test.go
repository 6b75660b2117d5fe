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
	for _, block := range r.blocksOf(page, heading) {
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

// yamlOf is the part of a cluster file that a section of the manual shows first.
func (r *rig) yamlOf(page, heading string) (file clusterFile) {
	r.t.Helper()
	r.check(yaml.Unmarshal([]byte(r.blocksOf(page, heading)[0][2]), &file))
	return file
}

// blocksOf has the matches of codeBlock in a section of the manual.
func (r *rig) blocksOf(page, heading string) [][]string {
	r.t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", "docs", page))
	r.check(err)
	_, section, _ := strings.Cut(string(text), "## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	blocks := codeBlock.FindAllStringSubmatch(section, -1)
	if len(blocks) == 0 {
		r.t.Fatalf("%s has no commands under %q", page, heading)
	}
	return blocks
}
