package shell

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestAFileGetsItsValuesAsText(t *testing.T) {
	const file File = `: "${one?}" "${list?}"
printf '[%s]' "$one" "$@"
eval "set -- $list"
printf '[%s]' "$@"`
	for name, text := range awkwardTexts {
		t.Run(name, func(t *testing.T) {
			out, err := runSh(t, file.Call(Vars{"one": text, "list": Words([]string{text, text})}, text))
			if want := strings.Repeat("["+text+"]", 4); err != nil || out != want {
				t.Errorf("got %q, %v; want %q", out, err, want)
			}
		})
	}
}

func TestAFileAmongOtherCode(t *testing.T) {
	for _, c := range []struct {
		name  string
		code  Code
		want  string
		fails bool
	}{
		{"its changes stay inside", "x=1\n" + File("x=2; exit 0").Call(nil) + "echo $x", "1\n", false},
		{"it inherits no arguments", "set -- a\n" + File("echo $#").Call(nil), "0\n", false},
		{"its failure ends the script", "set -e\n" + File("false; echo inside").Call(nil) + "echo after", "", true},
		{"a missing variable stops it", File(`: "${needed?}"; echo reached`).Call(nil), "", true},
		{"it can call functions", File("# Greets.\ngreet() { echo hi; }").Functions() + File("greet").Call(nil), "hi\n", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			if out, err := runSh(t, c.code); out != c.want || (err != nil) != c.fails {
				t.Errorf("got %q, %v", out, err)
			}
		})
	}
}

func TestCommentsAreNotSent(t *testing.T) {
	if got := File("# a\n\t# b\necho $#").Functions(); got != "echo $#\n" {
		t.Errorf("got %q", got)
	}
}

var neededVariable = regexp.MustCompile(`"\$\{(\w+)\?\}"`)

// Some scripts run only in rare cases, so a wrong name must show without running them.
func TestEveryCallSetsTheVariablesThatItsScriptNeeds(t *testing.T) {
	calls := 0
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		source, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			return err
		}
		for variable, file := range embeddedFiles(source) {
			for _, given := range variablesOfCalls(source, variable) {
				calls++
				t.Run(file, func(t *testing.T) {
					needed := variablesNeeded(t, filepath.Join(filepath.Dir(path), file))
					if !slices.Equal(given, needed) {
						t.Errorf("%s sets %v, and the script needs %v", path, given, needed)
					}
				})
			}
		}
		return nil
	})
	if err != nil || calls == 0 {
		t.Errorf("found %d calls: %v", calls, err)
	}
}

func variablesNeeded(t *testing.T, script string) (names []string) {
	text, err := os.ReadFile(script)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range neededVariable.FindAllSubmatch(text, -1) {
		names = append(names, string(match[1]))
	}
	slices.Sort(names)
	return names
}

// embeddedFiles maps each Go variable that embeds a file to the file's path.
func embeddedFiles(source *ast.File) map[string]string {
	files := map[string]string{}
	for _, declaration := range source.Decls {
		d, ok := declaration.(*ast.GenDecl)
		if !ok || d.Tok != token.VAR || d.Doc == nil {
			continue
		}
		for _, comment := range d.Doc.List {
			if file, embeds := strings.CutPrefix(comment.Text, "//go:embed "); embeds {
				files[d.Specs[0].(*ast.ValueSpec).Names[0].Name] = file
			}
		}
	}
	return files
}

// variablesOfCalls lists, for each variable.Call in the source, the names in its Vars literal.
func variablesOfCalls(source *ast.File, variable string) (calls [][]string) {
	for node := range ast.Preorder(source) {
		call, ok := node.(*ast.CallExpr)
		if !ok || types.ExprString(call.Fun) != variable+".Call" {
			continue
		}
		var names []string
		if literal, ok := call.Args[0].(*ast.CompositeLit); ok {
			for _, element := range literal.Elts {
				name, _ := strconv.Unquote(types.ExprString(element.(*ast.KeyValueExpr).Key))
				names = append(names, name)
			}
		}
		slices.Sort(names)
		calls = append(calls, names)
	}
	return calls
}
