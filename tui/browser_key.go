package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"etcdwiz/internal/facts"
)

// longestValue is how much of a value is drawn.
const longestValue = 32 << 10

// keyScreen shows one key. Its value is not even read until the operator asks, since it may be a secret.
type keyScreen struct {
	awaitedTask
	browser   *browser
	details   facts.KeyDetails
	withValue bool
	err       error
	scroll    scroller
}

func (k *keyScreen) load() {
	k.details.Value = nil
	reader, name, withValue := k.browser.reader, k.details.Name, k.withValue
	k.spawn(k.browser.app, func(ctx context.Context, post func(func())) {
		try, cancel := context.WithTimeout(ctx, readDeadline)
		defer cancel()
		details, err := reader.DescribeKey(try, name, withValue)
		post(func() { k.details, k.err, k.running = details, err, false })
	})
}

// settle reads the key again when its folder has seen it change.
func (k *keyScreen) settle() {
	hasChanged := slices.ContainsFunc(k.browser.live.latest, func(c facts.KeyChange) bool {
		return c.Name == k.details.Name && c.Modified > k.details.Modified
	})
	if hasChanged && !k.running && k.err == nil && k.details.Exists {
		k.load()
	}
}

func (k *keyScreen) keys() []binding {
	label := "show value"
	if k.withValue {
		label = "hide value"
	}
	return []binding{
		{keys: "v", label: label, help: "Show or hide the value", run: func() { k.withValue = !k.withValue; k.load() }},
		{keys: "r", help: "Read the key again", run: k.load},
		{keys: "esc q left h", label: "back", help: "Go back to the folder", run: k.browser.app.pop},
	}
}

func (k *keyScreen) view(width, _ int) frame {
	f, d := frame{title: k.browser.title(k.details.Name, width), scroll: &k.scroll}, k.details
	rows := [][]string{{"Key", facts.ShownKey(d.Name)}}
	var below []string
	switch {
	case k.err != nil:
		below = errorLines(k.err, width)
	case !d.Exists && k.running:
		below = k.browser.app.waitLine("Reading the key.")
	case !d.Exists:
		below = []string{"  The key has been deleted."}
	default:
		lease := leaseID(d.Lease)
		if d.LeaseLeft > 0 {
			lease += ", which ends in " + age(d.LeaseLeft) + " unless it is renewed"
		}
		rows = append(rows,
			[]string{"Revision", fmt.Sprintf("%d, created at %d", d.Modified, d.Created)}, []string{"Writes", fmt.Sprint(d.Version)}, []string{"Lease", lease})
		if d.Value != nil {
			rows, below = append(rows, []string{"Size", facts.Size(int64(len(d.Value)))}), indented(valueLines(d.Value, width-2))
		}
	}
	f.body = sections(pairs(rows, width, faint), below)
	return f
}

// valueLines draws text as it is, and anything else as hexadecimal bytes.
func valueLines(value []byte, width int) []string {
	shown := value[:min(len(value), longestValue)]
	var lines []string
	if isText(value) {
		for line := range strings.SplitSeq(strings.ToValidUTF8(string(shown), ""), "\n") {
			lines = append(lines, hardWrap(clean(line), width)...)
		}
	} else {
		lines = hexLines(shown, width)
	}
	if len(shown) < len(value) {
		lines = append(lines, faint(fmt.Sprintf("This is the first %s. etcdwiz ctl -- get prints it all.", facts.Size(longestValue))))
	}
	return lines
}

func isText(value []byte) bool {
	return utf8.Valid(value) && !strings.ContainsFunc(string(value), func(r rune) bool { return !unicode.IsGraphic(r) && !strings.ContainsRune("\n\r\t", r) })
}

// hexLines has an offset, the bytes, and those of them that are letters.
func hexLines(value []byte, width int) []string {
	perLine := 16
	if width < 72 {
		perLine = 8
	}
	var lines []string
	for row := range slices.Chunk(value, perLine) {
		letters := slices.Clone(row)
		for i, b := range letters {
			if b < ' ' || b > '~' {
				letters[i] = '.'
			}
		}
		lines = append(lines, faint(fmt.Sprintf("%04x  ", perLine*len(lines)))+pad(fmt.Sprintf("% x", row), 3*perLine+1)+string(letters))
	}
	return lines
}
