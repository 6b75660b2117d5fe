package tui

import (
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

func FuzzShortLine(f *testing.F) {
	f.Add(`{"level":"warn","ts":"2026-01-02T03:04:05.678Z","msg":"lost\nleader\u0007","error":"EOF","a\r":[1]}`)
	f.Fuzz(func(t *testing.T, line string) {
		if short, _ := shortLine(line); strings.ContainsFunc(ansi.Strip(short), unicode.IsControl) {
			t.Errorf("%q has a control character", short)
		}
	})
}
