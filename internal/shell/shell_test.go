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

func TestTextStaysTextInAShell(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs sh")
	}
	for _, text := range []string{"", "a  b", `'"\`, "$HOME $(echo a) `echo b`", "a\nb\n", "*", "~", "#", "a;b&c|d", "%s%d", "-n", "é\xff"} {
		out, err := exec.Command("sh", "-c", string(Format("printf '[%%s]' %s %s", text, []string{text, text}))).Output()
		if one := "[" + text + "]"; err != nil || string(out) != one+one+one {
			t.Errorf("%q came back as %q (%v)", text, out, err)
		}
	}
}
