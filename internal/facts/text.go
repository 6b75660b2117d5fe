package facts

import (
	"strings"
	"unicode"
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
