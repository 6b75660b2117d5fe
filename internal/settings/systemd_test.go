package settings

import (
	"maps"
	"slices"
	"testing"
)

type variables = map[string]string

// The lab test runs both tables through real systemd.

var envFileCases = []struct {
	name, text string
	want       variables
}{
	{"plain", "A=1\nB=\nC=x=y", variables{"A": "1", "B": "", "C": "x=y"}},
	{"blanks around", "  A =  a  b \t\n", variables{"A": "a  b"}},
	{"comments and other lines", "#A=1\n ;B=2\n\nwords\nC=3\n", variables{"C": "3"}},
	{"a hash after a value", "A=1 # one\nB=\"2\" # two\n", variables{"A": "1 # one", "B": "2# two"}},
	{"nothing is expanded", "A=1\nB=${A} $A %H `id`\n", variables{"A": "1", "B": "${A} $A %H `id`"}},
	{"the last one wins", "A=1\nA=2\n", variables{"A": "2"}},
	{"CRLF", "A=1\r\n\r\nB=\"2\"\r\n", variables{"A": "1", "B": "2"}},
	{"double quotes", `A=" \" \\ \$ \n ' "`, variables{"A": ` " \ $ \n ' `}},
	{"single quotes", `A=' \ " '`, variables{"A": ` \ " `}},
	{"quotes after bare text", `A=a"b c"`, variables{"A": `a"b c"`}},
	{"quoted parts join", `A="a" 'b'c`, variables{"A": "abc"}},
	{"bare backslashes", `A=a\nb\\c\ `, variables{"A": `anb\c `}},
	{"continued lines", "A=a,\\\n  b\nB=\"c\\\nd\"\n", variables{"A": "a,  b", "B": "cd"}},
	{"a backslash before CRLF", "A=a,\\\r\nB=b\r\n", variables{"A": "a,", "B": "b"}},
	{"a backslash at the very end", `A=a\`, variables{"A": "a"}},
	{"an open quote swallows the rest", "A=\"1\nB=2\n", variables{"A": "1\nB=2\n"}},
	{"export is not understood", "export A=1\nB=2\n", variables{"B": "2"}},
	{"a byte order mark spoils the first name", "\ufeffA=1\nB=2\n", variables{"B": "2"}},
	{"non-ASCII", "A=é\u00a0\n", variables{"A": "é\u00a0"}},
}

// unitCases follow a [Service] line. The file /etc/vars holds varsFile.
var unitCases = []struct {
	name, text string
	args       []string
	env        variables
}{
	{"quotes", `ExecStart=/bin/show "a b" 'c "d"' e="f g"h ""`, []string{"a b", `c "d"`, "e=f gh", ""}, nil},
	{"escapes", `ExecStart=/bin/show a\\b "\"\'" \x41\101\t 'a\tb'`, []string{`a\b`, `"'`, "AA\t", "a\tb"}, nil},
	{"a space as an escape", `ExecStart=/bin/show a\sb`, []string{"a b"}, nil},
	{"non-ASCII escapes", `ExecStart=/bin/show \u00e9 \xc3\xa9 é`, []string{"é", "é", "é"}, nil},
	{"unknown escapes stay", `ExecStart=/bin/show a\.b c\ d`, []string{`a\.b`, `c\ d`}, nil},
	{"doubled signs", `ExecStart=/bin/show 5%% $$A $${A} %%H`, []string{"5%", "$A", "${A}", "%H"}, nil},
	{"no shell", `ExecStart=/bin/show a #b >c &`, []string{"a", "#b", ">c", "&"}, nil},
	{"continued lines", "ExecStart=/bin/show \\\n  a \\\n# no \\\n  \"b\\\nc\"", []string{"a", "b c"}, nil},
	{"continued with CRLF", "ExecStart=/bin/show \\\r\n  a\r\n", []string{"a"}, nil},
	{"a blank line ends a continuation", "ExecStart=/bin/show a \\\n\n  b", []string{"a"}, nil},
	{"a missing backslash", "ExecStart=/bin/show \\\n  --a=1\n  --b=2", []string{"--a=1"}, nil},
	{"values that start on the next line", "EnvironmentFile=\\\n  /etc/vars\nExecStart=\\\n  -/bin/show a", []string{"a"}, variables{"A": "file"}},
	{"an empty value resets", "Environment=A=1\nEnvironment=\nExecStart=/bin/false\nExecStart=\nExecStart=/bin/show a", []string{"a"}, nil},
	{"other sections", "ExecStart=/bin/show\n[Install]\nEnvironment=A=1", nil, nil},
	{"variables", "Environment=\"A=a  b\" B=\nExecStart=/bin/show $A ${A} x$A x${A} $B ${B} $C", []string{"a", "b", "a  b", "x$A", "xa  b", ""}, variables{"A": "a  b", "B": ""}},
	{"quotes inside a variable", "Environment=\"A='a b' c\"\nExecStart=/bin/show $A", []string{"a b", "c"}, variables{"A": "'a b' c"}},
	{"Environment expands no variables", "Environment=A=1 B=${A}%%\nExecStart=/bin/show", nil, variables{"A": "1", "B": "${A}%"}},
	{"files outrank Environment", "EnvironmentFile=/etc/vars\nEnvironmentFile=-/etc/none\nEnvironment=A=unit\nExecStart=/bin/show ${A}", []string{"file"}, variables{"A": "file"}},
	{"a colon turns variables off", "ExecStart=:/bin/show ${A} $$", []string{"${A}", "$$"}, nil},
	{"an at sign names the process", "ExecStart=@/bin/show title a", []string{"a"}, nil},
}

const varsFile = "A=file\n"

func files(texts map[string]string) func(string) (string, bool) {
	return func(path string) (string, bool) { text, ok := texts[path]; return text, ok }
}

func values(l List) variables {
	m := variables{}
	for _, s := range l {
		m[s.Name] = s.Value
	}
	return m
}

func TestEnvFile(t *testing.T) {
	for _, c := range envFileCases {
		if got := values(ParseEnvFile(Source{Text: c.text})); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestUnitLaunch(t *testing.T) {
	for _, c := range unitCases {
		l := ParseUnit(Source{"unit", "[Service]\n" + c.text}).Launch(files(variables{"/etc/vars": varsFile}))
		if !slices.Equal(l.Args, append([]string{"/bin/show"}, c.args...)) || !maps.Equal(values(l.Env), c.env) || l.Missing != nil {
			t.Errorf("%s: got %q with %q, missing %q; want %q with %q", c.name, l.Args, values(l.Env), l.Missing, c.args, c.env)
		}
	}
}

func TestUnitTracesEachValueToItsLine(t *testing.T) {
	unit := ParseUnit(
		Source{"unit", "\ufeff[Service]\nUser=root\nEnvironmentFile=/env\nEnvironmentFile=/gone\nExecStart=/old\n"},
		Source{"drop-in", "[Service]\nUser=\\\n  etcd\nExecStart=\nExecStart=/etcd \\\n  --name=%l \\\n# a comment\n  --cors=%H\n"})
	l := unit.Launch(files(variables{"/env": "A=\"1\n2\"\n\nB=3\n", HostnameFile: "db1.corp\n"}))
	equal(t, "user", unit.Get("Service", "User"), "etcd")
	equal(t, "launch", l, Launch{
		Args: []string{"/etcd", "--name=db1", "--cors=db1.corp"}, Origins: []string{"drop-in:5", "drop-in:6", "drop-in:8"},
		Env: List{{"A", "1\n2", "/env:1"}, {"B", "3", "/env:4"}}, Files: []string{"/env"}, Missing: List{{"EnvironmentFile", "/gone", "unit:4"}},
	})
}
