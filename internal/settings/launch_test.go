package settings

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func version(t *testing.T, text string) Version {
	t.Helper()
	v, err := ParseVersion(text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// brief words settings as name=value, and then flaws as kind:name.
func brief(l List, flaws []Flaw) string {
	kinds := map[FlawKind]string{
		Conflict: "conflict", Overridden: "overridden", UnknownFlag: "flag", UnknownVariable: "variable",
		UnknownKey: "key", StrayArgument: "stray", BadFile: "bad",
	}
	var words []string
	for _, s := range l {
		words = append(words, s.Name+"="+s.Value)
	}
	for _, f := range flaws {
		words = append(words, kinds[f.Kind]+":"+f.Name)
	}
	return strings.Join(words, " ")
}

func TestResolve(t *testing.T) {
	for _, c := range []struct{ name, version, command, env, want string }{
		{"spellings of a flag", "3.6.17", "etcd --name a -cors=b=c --pre-vote --enable-pprof=false", "", "name=a cors=b=c pre-vote=true enable-pprof=false"},
		{"the last flag wins", "3.6.17", "etcd --name=a --name=b", "", "name=b"},
		{"a boolean takes no next word", "3.6.17", "etcd --pre-vote false", "", "pre-vote=true stray:"},
		{"any other flag does", "3.6.17", "etcd --name --pre-vote", "", "name=--pre-vote"},
		{"a wrapper", "3.6.17", "/bin/ionice -c2 -n 0 /bin/etcd --name a", "", "name=a"},
		{"a renamed program", "3.6.17", "/bin/etcd3 --name etcd --data-dir /var/lib/etcd --wal-dir=/wal/etcd", "", "name=etcd data-dir=/var/lib/etcd wal-dir=/wal/etcd"},
		{"variables", "3.6.17", "etcd", "ETCD_DATA_DIR=/d\nETCD_NAME=\nHOME=/\nETCD_UNSUPPORTED_ARCH=arm64", "data-dir=/d"},
		{"unknown variables", "3.6.17", "etcd", "ETCD_NAM=a\nETCD_name=a", "variable:ETCD_NAM variable:ETCD_name"},
		{"flag and variable, though equal", "3.4.23", "etcd --name=a", "ETCD_NAME=a", "name=a conflict:name"},
		{"the flag wins", "3.3.15", "etcd --name=a", "ETCD_NAME=b", "name=a conflict:name"},
		{"a flag in its last series", "3.5.36", "etcd --enable-v2", "", "enable-v2=true"},
		{"a flag that is gone", "3.6.17", "etcd --enable-v2 --name a", "", "name=a flag:enable-v2"},
		{"a flag yet to come", "3.5.36", "etcd --feature-gates A=true", "", "flag:feature-gates"},
		{"the file alone counts", "3.6.17", "etcd --config-file /c --name=a", "ETCD_NAME=b\nETCD_CORS=c", "name=file overridden:cors overridden:name"},
		{"a flag that repeats the file", "3.6.17", "etcd --config-file /c --name=file", "", "name=file"},
		{"the file named by a variable", "3.4.23", "etcd", "ETCD_CONFIG_FILE=/c", "name=file"},
		{"which 3.3 does not apply", "3.3.15", "etcd --name=a", "ETCD_CONFIG_FILE=/c", "name=a"},
		{"a missing file", "3.6.17", "etcd --config-file=/gone", "", "bad:config-file"},
		{"no command", "3.6.17", "", "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := Launch{Args: strings.Fields(c.command), Env: ParseEnvFile(Source{Text: c.env})}
			got := Resolve(l, version(t, c.version), files(variables{"/c": "name: file"}))
			equal(t, c.name, brief(got.Settings, got.Flaws), c.want)
		})
	}
}

func TestParseYAML(t *testing.T) {
	for _, c := range []struct{ version, text, want string }{
		{"3.6.17", "", ""},
		{"3.6.17", "---\n# nothing\n", ""},
		{"3.6.17", "\ufeffName: a\r\nwal-dir:\r\ncors: ''\r\n", "name=a"},
		{"3.6.17", `{"name": "a", "snapshot-count": 5}`, "name=a snapshot-count=5"},
		{"3.6.17", "name: &n a\ndata-dir: *n", "name=a data-dir=a"},
		{"3.6.17", "peer-transport-security: {cert-file: /c, client-cert-auth: yes}", "peer-cert-file=/c peer-client-cert-auth=true"},
		{"3.6.17", "peer-transport-security: {peer-cert-file: /c}", "key:peer-transport-security.peer-cert-file"},
		{"3.6.17", "cert-file: /c", "key:cert-file"},
		{"3.6.17", "client-transport-security.cert-file: /c", "key:client-transport-security.cert-file"},
		{"3.6.17", "client-transport-security: true", "bad:client-transport-security"},
		{"3.6.17", "grpc-keepalive-min-time: 5000000000", "grpc-keepalive-min-time=5s"},
		{"3.6.17", "grpc-keepalive-min-time: 5s", "bad:grpc-keepalive-min-time"},
		{"3.6.17", "auto-compaction-retention: '1'", "auto-compaction-retention=1"},
		{"3.6.17", "auto-compaction-retention: 1", "bad:auto-compaction-retention"},
		{"3.6.17", "log-outputs: [stderr, /log]", "log-outputs=stderr,/log"},
		{"3.6.17", "log-outputs: stderr", "bad:log-outputs"},
		{"3.6.17", "pre-vote: 'true'\nsnapshot-count: '5'", "bad:pre-vote bad:snapshot-count"},
		{"3.6.17", "feature-gates: {A: true}", "bad:feature-gates"},
		{"3.6.17", "name: [", "bad:"},
		{"3.6.17", "ETCD_NAME=a\n", "bad:"},
		{"3.6.17", "experimental-initial-corrupt-check: true", "experimental-initial-corrupt-check=true"},
		{"3.7.4", "experimental-initial-corrupt-check: true", "key:experimental-initial-corrupt-check"},
		{"3.5.13", "peer-transport-security: {allowed-cn: [a]}", "key:peer-transport-security.allowed-cn"},
		{"3.5.13", "PeerTLSInfo: {AllowedCN: a}", "peer-cert-allowed-cn=a"},
		{"3.5.14", "peer-transport-security: {allowed-cn: a}", "peer-cert-allowed-cn=a"},
		{"3.5.14", "peer-transport-security: {allowed-cn: [a]}", "bad:peer-transport-security.allowed-cn"},
		{"3.5.15", "peer-transport-security: {allowed-cn: [a]}", "peer-cert-allowed-cn=a"},
	} {
		t.Run(c.version+" "+c.text, func(t *testing.T) {
			equal(t, c.version+" "+c.text, brief(parseYAML(Source{"/c", c.text}, version(t, c.version))), c.want)
		})
	}
}

func TestAFlagNameAsYAMLKeyGetsTheRightKey(t *testing.T) {
	_, flaws := parseYAML(Source{"/c", "name: a\npeer-key-file: /k"}, DefaultVersion)
	equal(t, "flaws", flaws, []Flaw{{UnknownKey, Setting{"peer-key-file", "/k", "/c:2"}, Setting{Name: "peer-key-file"}, "peer-transport-security.key-file"}})
}
