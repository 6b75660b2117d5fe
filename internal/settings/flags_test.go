package settings

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestFlagTableIsSortedAndWellFormed(t *testing.T) {
	row := regexp.MustCompile(`^[a-z][a-z0-9-]+ +(text|bool|number|duration|list) +3\.\d+\.\d+ +(-|3\.\d+)( +[a-z.-]+)?\n$`)
	for line := range strings.Lines(flagTable) {
		if !strings.HasPrefix(line, "# ") && !row.MatchString(line) {
			t.Errorf("malformed row %q", line)
		}
	}
	last, keys := "", map[string]bool{}
	for _, f := range allFlags() {
		if f.Name <= last {
			t.Errorf("%s follows %s; Lookup needs the table sorted", f.Name, last)
		}
		if !f.In(f.Since) {
			t.Errorf("%s ends before it begins", f.Name)
		}
		if keys[f.key] && f.key != "-" {
			t.Errorf("%s shares its YAML key", f.Name)
		}
		last, keys[f.key] = f.Name, true
	}
}

func TestLookup(t *testing.T) {
	for _, c := range []struct {
		name, version string
		want          bool
	}{
		{"tls-min-version", "3.4.24", false}, {"tls-min-version", "3.4.25", true},
		{"enable-v2", "3.5.99", true}, {"enable-v2", "3.6.0", false},
		{"enable-v2", "0.0.0", true}, {"no-such-flag", "0.0.0", false},
	} {
		t.Run(c.name+" in "+c.version, func(t *testing.T) {
			_, got := Lookup(c.name, version(t, c.version))
			equal(t, c.name+" in "+c.version, got, c.want)
		})
	}
}

func TestCanonical(t *testing.T) {
	for _, c := range []struct {
		kind        Type
		value, want string
	}{
		{Bool, "TRUE", "true"}, {Bool, "0", "false"}, {Bool, "yes", "refused"},
		{Number, "+5", "5"}, {Number, "8GB", "refused"}, {Number, "1.5", "refused"},
		{Duration, "90s", "1m30s"}, {Duration, "5", "refused"}, {Text, " 3.10 ", " 3.10 "},
	} {
		t.Run(c.value, func(t *testing.T) {
			got, err := Flag{Type: c.kind}.Canonical(c.value)
			if err != nil {
				got = "refused"
			}
			equal(t, c.value, got, c.want)
		})
	}
}

func TestVersions(t *testing.T) {
	for text, supported := range map[string]bool{"2.3.8": false, "3.2.32": false, "v3.3.0": true, "3.7.0-rc.1": true, "3.8.0": false, "4.3.0": false} {
		t.Run(text, func(t *testing.T) {
			v := version(t, text)
			equal(t, text, v.String(), strings.TrimPrefix(text, "v"))
			equal(t, text+" is supported", v.Supported() == nil, supported)
		})
	}
	for _, text := range []string{"", "3.6", "3.6.x", "3.6.1\n", "3.6.1/../x"} {
		t.Run(fmt.Sprintf("%q", text), func(t *testing.T) {
			if v, err := ParseVersion(text); err == nil {
				t.Errorf("%q was read as %s", text, v)
			}
		})
	}
	equal(t, "3.5.9 against 3.5.10", version(t, "3.5.9").Compare(version(t, "3.5.10")), -1)
	for text, want := range map[string]bool{"3.3.15": false, "3.4.0": true, "3.7.4": true, "0.0.0": true} {
		t.Run(text, func(t *testing.T) {
			equal(t, "conflicts are fatal in "+text, version(t, text).Has(FatalConflicts), want)
		})
	}
}

func TestList(t *testing.T) {
	l := List{{Name: "a", Value: "1"}, {Name: "b"}, {Name: "c", Value: "3"}}
	l.Set("a", "2")
	equal(t, "Set keeps the place", brief(l, nil), "a=2 b= c=3")
	equal(t, "Differences", l.Differences(List{{"c", "3", "elsewhere"}, {Name: "d"}, {Name: "a", Value: "1"}}), []string{"a", "b", "d"})
}

func TestLocalURL(t *testing.T) {
	for listened, want := range map[string]string{
		"":                     "http://127.0.0.1:2379",
		"https://0.0.0.0:4001": "https://127.0.0.1:4001",
		"https://[::]:2379":    "https://127.0.0.1:2379",
		"http://127.0.0.1:2379,https://10.0.0.1:2379": "https://10.0.0.1:2379",
		"unix://etcd:0,https://[fd00::1]:2379":        "https://[fd00::1]:2379",
	} {
		t.Run(fmt.Sprintf("%q", listened), func(t *testing.T) {
			l := List{{Name: "listen-client-urls", Value: listened}, {Name: "advertise-client-urls", Value: "https://10.0.0.1:2379"}}
			equal(t, listened, l.LocalURL(), want)
		})
	}
}
