package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// spelledCommand matches a sentence that tells the operator to run etcdwiz: the words after that, and then the flags.
var spelledCommand = regexp.MustCompile(`\b(?:[Rr]un|with) etcdwiz((?: [a-z][a-z-]*)+)((?: --[a-z][a-z-]*(?: [A-Z%]\w*)?)*)`)

// Advice that a screen or a script can run derives from a job. This holds the rest, which is spelled out in sentences.
func TestAdviceNamesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	root := newSession(t).commands()
	inInternal, _ := filepath.Glob("../*/*.go")
	inScreens, _ := filepath.Glob("../../tui/*.go")
	found := 0
	for _, file := range append(inInternal, inScreens...) {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		for _, match := range spelledCommand.FindAllStringSubmatch(string(text), -1) {
			found++
			cmd, _, _ := root.Find(strings.Fields(match[1]))
			if cmd == root && !strings.Contains(match[1], "no command") {
				t.Errorf("%s: %q names no command", file, match[0])
			}
			for word := range strings.FieldsSeq(match[2]) {
				name, isFlag := strings.CutPrefix(word, "--")
				if isFlag && cmd.Flag(name) == nil {
					t.Errorf("%s: %q names a flag that %s lacks", file, match[0], cmd.CommandPath())
				}
			}
		}
	}
	if found < 50 {
		t.Errorf("found only %d commands", found)
	}
}
