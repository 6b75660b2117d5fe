//go:build lab

package settings

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"etcdwiz/internal/lab"
	"etcdwiz/internal/shell"
)

func TestLabSystemdAgreesWithTheTables(t *testing.T) {
	hosts := lab.Up(t, 1)
	const show = "#!/bin/sh\n{ for a; do printf '%s\\0' \"$a\"; done; printf '\\1'; cat /proc/$$/environ; } >/run/shown\n"
	hosts.On(1, string(shell.Format("printf %%s %s >/bin/show; chmod +x /bin/show", show)))
	count := 0
	start := func(name, unit, vars string, wantArgs []string, wantEnv variables) {
		count++
		out, err := hosts.Try(1, string(shell.Format(
			"set -e; rm -f /run/shown; printf %%s %s >/etc/vars; printf %%s %s >/run/systemd/system/%s; systemctl start %[3]s; cat /run/shown",
			vars, "[Service]\nType=oneshot\n"+unit+"\n", fmt.Sprintf("case%d.service", count))))
		argText, envText, _ := strings.Cut(out, "\x01")
		args, env := strings.Split(argText, "\x00"), variables{}
		for variable := range strings.SplitSeq(envText, "\x00") {
			// The tables' names have one letter, and systemd's own have more.
			if name, value, _ := strings.Cut(variable, "="); len(name) == 1 {
				env[name] = value
			}
		}
		if args = args[:len(args)-1]; err != nil || !slices.Equal(args, wantArgs) || !maps.Equal(env, wantEnv) {
			t.Errorf("%s: systemd gives %q with %q (%v); the table has %q with %q", name, args, env, err, wantArgs, wantEnv)
		}
	}
	for _, c := range envFileCases {
		start(c.name, "EnvironmentFile=/etc/vars\nExecStart=/bin/show", c.text, nil, c.want)
	}
	for _, c := range unitCases {
		start(c.name, c.text, varsFile, c.args, c.env)
	}
}

func TestLabEtcdAgreesWithTheFlagTable(t *testing.T) {
	for _, series := range []string{"3.3", "3.4", "3.5", "3.6", "3.7"} {
		t.Run(series, func(t *testing.T) {
			etcd := filepath.Join(lab.Programs(t, series), "etcd")
			// With --version, etcd parses its flags and exits.
			say := func(args ...string) string {
				out, _ := exec.Command(etcd, append([]string{"--version"}, args...)...).CombinedOutput()
				return string(out)
			}
			v := version(t, strings.Fields(say())[2])
			for _, f := range allFlags() {
				want := "flag needs an argument"
				if !f.In(v) {
					want = "flag provided but not defined"
				} else if f.Type == Bool {
					want = "etcd Version"
				}
				if got, _, _ := strings.Cut(say("--"+f.Name), "\n"); !strings.HasPrefix(got, want) {
					t.Errorf("etcd %s --%s says %q, want %q", v, f.Name, got, want)
				}
			}
		})
	}
}
