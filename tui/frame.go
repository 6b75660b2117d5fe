package tui

import (
	"fmt"
	"slices"
	"strings"
)

const (
	minWidth, minHeight = 50, 14
	margin              = " "
	// chrome is the header, the footer and their two rules.
	chrome = 4
)

// frame is what a screen shows. The header, the pinned lines and the footer stay; the body scrolls.
type frame struct {
	title, corner string
	// tabs, if set, is a second line of the header.
	tabs   string
	body   []string
	pinned []string
	scroll *scroller
	// focus is the part of the body to bring into sight.
	focus span
}

// span is the lines from start up to end.
type span struct{ start, end int }

// scroller remembers which part of a body is in sight.
type scroller struct {
	offset, height, length int
	// follow keeps to the end as the body grows, until the operator scrolls away from it.
	follow, away bool
	focus        span
}

func (s *scroller) last() int { return max(0, s.length-s.height) }

func (s *scroller) move(lines int) {
	s.offset = min(max(s.offset+lines, 0), s.last())
	s.away = s.offset < s.last()
}

// window returns the lines in sight. It goes to the focus only when that or the room changes,
// so that the operator can scroll past it.
func (s *scroller) window(body []string, height int, focus span) []string {
	if focus.end > 0 && (focus != s.focus || height != s.height) {
		s.offset = min(max(s.offset, focus.end-height), focus.start)
	}
	s.focus, s.height, s.length = focus, height, len(body)
	if s.offset > s.last() || s.follow && !s.away {
		s.offset = s.last()
	}
	return body[s.offset:min(s.offset+height, len(body))]
}

func (a *app) tooSmall() bool { return a.width < minWidth || a.height < minHeight }

func (a *app) View() string {
	if a.tooSmall() {
		notice := wrap(fmt.Sprintf("This window is too small. etcdwiz needs %dx%d; nothing is lost meanwhile.", minWidth, minHeight), a.width)
		return strings.Join(notice[:min(len(notice), a.height)], "\n")
	}
	width := a.width - 2*len(margin)
	var banner, flash []string
	if a.options.Banner != "" {
		banner = firstLines(hang(accent("◆")+" ", clean(a.options.Banner), width), 2, width)
	}
	if a.flash != "" {
		flash = firstLines(hang("  ", a.flash, width), 3, width)
	}
	height := a.height - chrome - len(banner)

	s := a.active()
	f := s.view(width, height-len(flash))
	height -= len(flash)
	if f.tabs != "" {
		banner, height = append(banner, f.tabs), height-1
	}
	pinned := f.pinned[max(0, len(f.pinned)-height+1):]
	height -= len(pinned)

	body := f.scroll.window(f.body, height, f.focus)
	a.shown = nil
	if len(f.body) > height {
		a.shown = f.scroll
	}
	// Pinned lines keep close to a short body, however tall the window is.
	spare := height - len(body)
	gap := min(spare, 1)
	lines := slices.Concat(
		[]string{spread(f.title, f.corner, width)},
		banner,
		[]string{rule(width, "↑", f.scroll.offset)},
		body, make([]string, gap), pinned, make([]string, spare-gap), flash,
		[]string{rule(width, "↓", f.scroll.last()-f.scroll.offset), footer(a.bindings(s), width)})
	for i, line := range lines {
		lines[i] = strings.TrimRight(margin+cut(line, width), " ")
	}
	return strings.Join(lines, "\n")
}

// rule is a dividing line that also tells how many lines lie beyond it.
func rule(width int, arrow string, hidden int) string {
	if hidden == 0 {
		return faint(strings.Repeat("─", width))
	}
	note := fmt.Sprintf(" %s %d more ", arrow, hidden)
	return faint(strings.Repeat("─", width-widthOf(note)-2)) + note + faint("──")
}

// heading is the header of a screen: the product's name, then where the operator is.
func heading(parts ...string) string {
	return bold("etcdwiz") + "   " + strings.Join(parts, faint(" › "))
}

// clusterHeading is the heading of a screen that is about a cluster.
func clusterHeading(cluster, screen string) string {
	return heading(elide(clean(cluster), 24), bold(screen))
}
