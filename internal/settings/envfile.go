package settings

import (
	"regexp"
	"strings"
)

// variableName is what systemd accepts. It drops any other assignment, such as "export A=1".
var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// ParseEnvFile reads variables by the rules of systemd's EnvironmentFile, which are not a
// shell's: nothing is expanded, and a # after a value belongs to the value.
func ParseEnvFile(source Source) List {
	var variables List
	text, line := source.Text, 1
	for text != "" {
		head, rest, _ := strings.Cut(text, "\n")
		if name, _, ok := strings.Cut(head, "="); ok && !strings.ContainsAny(strings.TrimSpace(head)[:1], "#;") {
			var value string
			value, rest = envValue(text[len(name)+1:])
			name = strings.Trim(name, " \t\r")
			if variableName.MatchString(name) {
				variables.Put(Setting{name, value, at(source.Path, line)})
			}
		}
		line += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
	return variables
}

// envValue reads one value and returns the text after its line.
func envValue(text string) (value, rest string) {
	var out []byte
	var quote byte
	// Quotes open only before any bare text, and bare text loses its trailing blanks.
	bare, keep := false, 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case c == '\\' && quote != '\'':
			i++
			if i == len(text) {
				return string(out), ""
			}
			if quote == '"' && !strings.Contains("\"\\`$\n", text[i:i+1]) {
				out = append(out, c)
			}
			if text[i] != '\n' && (text[i] != '\r' || quote != 0) {
				out = append(out, text[i])
			}
			bare, keep = quote == 0, len(out)
		case quote != 0:
			out = append(out, c)
			keep = len(out)
		case c == '\n' || c == '\r':
			return string(out[:keep]), text[i+1:]
		case c == ' ' || c == '\t':
			if bare {
				out = append(out, c)
			}
		case !bare && (c == '"' || c == '\''):
			quote = c
		default:
			out = append(out, c)
			bare, keep = true, len(out)
		}
	}
	return string(out[:keep]), ""
}

const envPrefix = "ETCD_"

// EnvName is the variable that sets a flag.
func EnvName(flag string) string {
	return envPrefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}
