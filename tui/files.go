package tui

import (
	"fmt"
	"slices"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

// fileList lets the operator read each file of a plan.
type fileList struct {
	app     *app
	files   []engine.File
	at      int
	reading bool
	scroll  scroller
}

func newFileList(a *app, c *spec.Cluster, files []engine.File) *fileList {
	content, err := c.Encode()
	if err != nil {
		content = []byte(err.Error())
	}
	return &fileList{app: a, files: append([]engine.File{{Node: "this machine", Path: a.fileName(), Content: string(content)}}, files...)}
}

func (l *fileList) read(on bool) { l.reading, l.scroll = on, scroller{} }

func (l *fileList) move(step int) {
	l.at = (l.at + step + len(l.files)) % len(l.files)
	l.scroll = scroller{}
}

func (l *fileList) keys() []binding {
	if l.reading {
		return []binding{
			{keys: "right", shown: "←→", label: "other files", help: "Read the next file", run: func() { l.move(1) }},
			{keys: "left", help: "Read the file before", run: func() { l.move(-1) }},
			l.app.copyKey("the file", func() string { return l.files[l.at].Content }),
			{keys: keyBack, label: "back", help: "Go back to the list", run: func() { l.read(false) }},
		}
	}
	read := binding{keys: keyGoOn, label: "read", help: "Read the selected file", run: func() { l.read(true) }}
	return slices.Concat([]binding{read}, selectKeys(&l.at, len(l.files), "file"), []binding{l.app.backKey()})
}

func (l *fileList) view(width, _ int) frame {
	f := frame{title: heading(bold("Files")), corner: faint(fmt.Sprintf("%d/%d", l.at+1, len(l.files))), scroll: &l.scroll}
	if l.reading {
		file := l.files[l.at]
		node := elide(clean(file.Node), width/4)
		f.title = heading(node, bold(elide(clean(file.Path), width-widthOf(node)-21)))
		f.body = textLines(file.Content, width)
		return f
	}
	rows := lists.Map(l.files, func(file engine.File) []string {
		return []string{clean(file.Node), clean(file.Path), facts.Size(int64(len(file.Content)))}
	})
	f.body = table([]column{{title: "HOST", least: 12}, {title: "FILE", least: 20}, {title: "SIZE", right: true}}, rows, l.at, width)
	f.focus = rowFocus(0, l.at)
	return f
}

// rowFocus is the focus on a row of a table that starts at line top. The first row brings all above it along.
func rowFocus(top, row int) span {
	if row == 0 {
		return span{0, top + 2}
	}
	return span{top + row + 1, top + row + 2}
}

// fold breaks a line of a file or a log at the edge, and marks where it goes on.
func fold(line string, width int) []string {
	if widthOf(line) <= width {
		return []string{line}
	}
	lines := hardWrap(line, width-2)
	for i := 1; i < len(lines); i++ {
		lines[i] = "↳ " + lines[i]
	}
	return lines
}
