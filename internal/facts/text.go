package facts

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Printable removes the control characters from text that came from a host, so that it
// cannot move the cursor or restyle the operator's terminal. Line ends stay.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return ' '
		case r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)):
			return -1
		}
		return r
	}, text)
}

// OneLine is Printable for a table's cell.
func OneLine(text string) string { return strings.ReplaceAll(Printable(text), "\n", " ") }

// Size words a number of bytes.
func Size(bytes int64) string { return humanize.Bytes(uint64(max(0, bytes))) }

// Join words a list as "a, b and c".
func Join(items []string) string { return english.WordSeries(items, "and") }

// Count words a number with its noun, such as "1 member" or "3 members".
func Count(n int, noun string) string { return english.Plural(n, noun, "") }

// When words a moment, in UTC so that colleagues read the same.
func When(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// Millis words a short time.
func Millis(d time.Duration) string {
	ms := d.Seconds() * 1000
	switch {
	case ms < 9.95:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 999.5:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}
