// Package golden keeps the wording that tests meet with in files, which the flag -update renews.
// Each test function has one file, testdata/NAME.golden, with a section for each of its cases.
package golden

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

// Update means that the tests renew their files instead of comparing with them.
var Update = flag.Bool("update", false, "renew the golden files and the generated parts of the manual")

const heading = "=== "

var (
	mutex sync.Mutex
	// texts has what each running case has added so far.
	texts = map[*testing.T]string{}
)

// Add appends lines to the case's section. When the case ends, the section is compared with the file's.
func Add(t *testing.T, text string) {
	t.Helper()
	mutex.Lock()
	defer mutex.Unlock()
	if texts[t] == "" {
		t.Cleanup(func() { settle(t) })
	} else {
		texts[t] += "---\n"
	}
	texts[t] += strings.TrimRight(text, "\n") + "\n"
}

func settle(t *testing.T) {
	mutex.Lock()
	defer mutex.Unlock()
	got := numberFingerprints(texts[t])
	delete(texts, t)
	function, _, _ := strings.Cut(t.Name(), "/")
	file := filepath.Join("testdata", function+".golden")
	if *Update {
		if err := renew(file, t.Name(), got); err != nil {
			t.Error(err)
		}
		return
	}
	sections, err := read(file)
	if err != nil {
		t.Fatal(err)
	}
	if want := sections[t.Name()]; got != want {
		t.Errorf("the wording has changed; if that is meant, run the test with -update\n%s", udiff.Unified(file, "now", want, got))
	}
}

var fingerprint = regexp.MustCompile(`SHA256:[0-9a-f]{16,}`)

// numberFingerprints hides the fingerprints, since every run makes new keys. Equal ones get the same number.
func numberFingerprints(text string) string {
	numbers := map[string]int{}
	return fingerprint.ReplaceAllStringFunc(text, func(found string) string {
		if numbers[found] == 0 {
			numbers[found] = len(numbers) + 1
		}
		return fmt.Sprint("SHA256:#", numbers[found])
	})
}

// read gives a file's sections by name. A file that does not exist has none.
func read(file string) (map[string]string, error) {
	content, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	sections := map[string]string{}
	for _, section := range strings.Split("\n"+string(content), "\n"+heading)[1:] {
		name, text, _ := strings.Cut(section, "\n")
		sections[name] = text
	}
	return sections, nil
}

// renew writes one section. The sections are in the order of their names.
func renew(file, name, text string) error {
	if err := prepareFolder(); err != nil {
		return err
	}
	sections, err := read(file)
	if err != nil {
		return err
	}
	sections[name] = text
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		parts = append(parts, heading+name+"\n"+sections[name])
	}
	return os.WriteFile(file, []byte(strings.Join(parts, "\n")), 0o644)
}

// prepareFolder deletes the old files if all of the package's tests run, so that no section outlives its case.
var prepareFolder = sync.OnceValue(func() error {
	err := os.MkdirAll("testdata", 0o755)
	filters := flag.Lookup("test.run").Value.String() + flag.Lookup("test.skip").Value.String()
	if filters != "" {
		return err
	}
	old, _ := filepath.Glob("testdata/*.golden")
	for _, file := range old {
		err = errors.Join(err, os.Remove(file))
	}
	return err
})
