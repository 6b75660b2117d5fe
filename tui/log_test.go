package tui

import (
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

func FuzzLogLine(f *testing.F) {
	f.Add(`{"level":"warn","ts":"2026-01-02T03:04:05.678Z","msg":"lost\nleader\u0007","error":"EOF","a\r":[1]}`)
	f.Add("2026-01-02 03:04:05.678901 E | rafthttp: \x07failed")
	f.Fuzz(func(t *testing.T, line string) {
		if e := parseLogLine(line); strings.ContainsFunc(ansi.Strip(e.short)+e.raw, unicode.IsControl) {
			t.Errorf("%q has a control character", e.short)
		}
	})
}

func TestTheLogFollowsUntilScrolledOrLeft(t *testing.T) {
	story(t, func(o *operator) {
		write := func(text string) {
			o.engine.log <- text
			o.idle()
		}
		o.watch(Options{})
		o.press("l")
		write(`{"level":"warn","ts":"2026-01-02T03:04:05.678Z","caller":"x.go:1","msg":"lost \u001b[2Jleader",`)
		write(`"error":"EOF","term":3}` + "\nplain \x1b]0;line\n")
		o.sees("warn lost [2Jleader: EOF term=3", "plain ]0;line")
		o.press("v")
		o.sees(`"caller"`)

		var many strings.Builder
		for i := range logKept + 500 {
			fmt.Fprintf(&many, "line %d.\n", i)
		}
		write(many.String())
		o.sees("line 10499.", "10,000 lines")
		o.press("pgup pgup")
		write("newest\n")
		o.sees("line 10470.")
		o.seesNo("newest")
		o.press("end")
		o.sees("newest")
		o.press("esc")
		if o.engine.following.Load() != 0 {
			o.Fatal("the log is still followed")
		}
	})
}

func TestAnErrorIsFoundAmongTheLogsOfAll(t *testing.T) {
	line := func(second int, level, message string) string {
		return fmt.Sprintf(`{"level":%q,"ts":"2026-01-02T03:04:%02dZ","msg":%q}`+"\n", level, second, message)
	}
	failure := line(3, "error", "the disk is "+strings.Repeat("very ", 20)+"full")
	story(t, func(o *operator) {
		o.engine.memberLogs = map[string]string{
			"etcd1": line(1, "info", "first") + line(4, "warn", "Slow fdatasync"),
			"etcd2": line(2, "info", "second") + failure + "etcd.service: Failed with result 'exit-code'.\n",
			"etcd3": "2026-01-02 03:04:05.000001 W | wal: slow sync\n",
		}
		o.watch(Options{})
		o.press("6")
		o.sees("all members", "info first etcd2", "'exit-code'. etcd1", "fdatasync ▸ etcd3")
		o.press("e")
		o.sees("warnings and errors", "4 lines")
		o.press("e")
		o.sees("only errors", "2 lines", "the disk is")
		o.seesNo("full")
		o.press("w up y")
		o.sees("full")
		o.copied(strings.TrimSpace(failure))
		o.press("e / SLOW")
		o.sees("2 lines", "Slow fdatasync", "slow sync")
		o.press("enter right")
		o.sees("etcd1 every level /SLOW", "1 line,")
		o.press("esc")
		o.sees("[6 Log]", "info first")
	})
}
