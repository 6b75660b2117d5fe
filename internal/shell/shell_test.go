package shell

import (
	"os/exec"
	"runtime"
	"testing"
)

func TestScript(t *testing.T) {
	type path string
	var s Script
	s.Add("a %s %s %s %[1]s 5%%", path("b c"), 7, []string{"d", "e f", ""})
	s.Add("%s | g%s", Code("echo $HOME %s"), []string{})
	if want := Code("a 'b c' 7 d 'e f' '' 'b c' 5%\necho $HOME %s | g\n"); s.Code() != want {
		t.Errorf("got %q, want %q", s.Code(), want)
	}
}

var awkwardTexts = map[string]string{
	"empty": "", "spaces": "a  b", "quotes": `'"\`, "expansions": "$HOME $(echo a) `echo b`", "lines": "a\n# b\n", "pattern": "*",
	"tilde": "~", "comment": "#", "operators": "a;b&c|d", "verbs": "%s%d", "option": "-n", "not UTF-8": "é\xff",
}

func runSh(t *testing.T, code Code) (string, error) {
	if runtime.GOOS == "windows" {
		t.Skip("needs sh")
	}
	out, err := exec.CommandContext(t.Context(), "sh", "-c", string(code)).Output()
	return string(out), err
}

func TestTextStaysTextInAShell(t *testing.T) {
	for name, text := range awkwardTexts {
		t.Run(name, func(t *testing.T) {
			out, err := runSh(t, Format("printf '[%%s]' %s %s", text, []string{text, text}))
			if one := "[" + text + "]"; err != nil || out != one+one+one {
				t.Errorf("%q came back as %q (%v)", text, out, err)
			}
		})
	}
}
