package settings

import (
	"strings"
	"testing"
)

func FuzzUnit(f *testing.F) {
	for _, c := range unitCases {
		f.Add("[Service]\n" + c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		l := ParseUnit(Source{"unit", text}).Launch(files(variables{"/etc/vars": varsFile}))
		if len(l.Args) != len(l.Origins) {
			t.Errorf("%d arguments have %d origins", len(l.Args), len(l.Origins))
		}
	})
}

func FuzzEnvFile(f *testing.F) {
	for _, c := range envFileCases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		read, again := ParseEnvFile(Source{Text: text}), ""
		for _, s := range read {
			again += s.Name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s.Value) + "\"\n"
		}
		equal(t, "written out and read again", values(ParseEnvFile(Source{Text: again})), values(read))
	})
}

func FuzzYAML(f *testing.F) {
	f.Add("name: a\nlog-outputs: [b]\ngrpc-keepalive-timeout: 5\npre-vote: no")
	f.Add("discovery-config: &a {client: *a, token: t}")
	f.Fuzz(func(t *testing.T, text string) {
		l, _ := parseYAML(Source{"/c", text}, DefaultVersion)
		onlyKnownFlags(t, l)
	})
}

func FuzzFlags(f *testing.F) {
	f.Add("etcd --name a -pre-vote - -- --cors", "ETCD_NAME=b")
	f.Add("etcd", "ETCD_CONFIG_FILE=/c\nETCD_=1")
	f.Fuzz(func(t *testing.T, command, env string) {
		l := Launch{Args: strings.Split(command, " "), Env: ParseEnvFile(Source{Text: env})}
		onlyKnownFlags(t, Resolve(l, DefaultVersion, files(variables{"/c": "name: a"})).Settings)
	})
}

func onlyKnownFlags(t *testing.T, l List) {
	t.Helper()
	for i, s := range l {
		_, isRepeated := l[:i].Find(s.Name)
		if _, known := Lookup(s.Name, DefaultVersion); !known || isRepeated {
			t.Errorf("%q is unknown or repeated in %q", s.Name, l)
		}
	}
}

func FuzzShellCommand(f *testing.F) {
	f.Add(`GOMAXPROCS=$(nproc) /usr/bin/etcd --name="${ETCD_NAME}" --data-dir=$DIR`, "ETCD_NAME=a\nDIR=/d")
	f.Add(`exec ionice -c2 etcd $ARGS '--cors`, "ARGS=--name a --pre-vote")
	f.Add("", "")
	f.Fuzz(func(t *testing.T, script, env string) {
		l := Launch{Args: []string{"/bin/sh", "-c", script}, Origins: []string{"u:1", "u:1", "u:1"}, Env: ParseEnvFile(Source{Text: env})}
		if inner := l.unwrapped(); len(inner.Args) != len(inner.Origins) {
			t.Errorf("%d arguments have %d origins", len(inner.Args), len(inner.Origins))
		}
		onlyKnownFlags(t, Resolve(l, DefaultVersion, files(nil)).Settings)
	})
}

func FuzzPod(f *testing.F) {
	f.Add("spec: {containers: [{name: etcd, args: [--name=$(N), $$(N)], env: [{name: N, value: a}]}]}")
	f.Add("spec:\n  containers:\n  - command: [etcd, --data-dir=/d]\n    volumeMounts: [{name: v, mountPath: /d}]\n  volumes: [{name: v, hostPath: {path: /h}}]")
	f.Add("spec: {containers: [null, &a {command: [[]]}, *a]}")
	f.Fuzz(func(t *testing.T, text string) {
		c, _ := ParsePod(Source{"/m", text})
		soundContainer(t, c)
	})
}

func FuzzDockerRun(f *testing.F) {
	f.Add("docker run -d --name etcd -v /h:/d -e ETCD_NAME=a --env-file /e image:v3.5.1 etcd --data-dir /d", "ETCD_CORS=\"*\"\r\n# no")
	f.Add("/usr/bin/env docker run --mount=src=v,dst=/d --entrypoint=etcd -u 1:1 image --name a", "")
	f.Add("docker run -e", "=")
	f.Fuzz(func(t *testing.T, command, env string) {
		args := strings.Split(command, " ")
		soundContainer(t, DockerRun(Launch{Args: args, Origins: make([]string, len(args))}, files(variables{"/e": env})))
	})
}

func soundContainer(t *testing.T, c *Container) {
	t.Helper()
	if c == nil {
		return
	}
	if len(c.Args) == 0 || len(c.Args) != len(c.Origins) {
		t.Fatalf("%d arguments have %d origins", len(c.Args), len(c.Origins))
	}
	if host, mounted := c.HostPath("/d"); !mounted && host != "/d" {
		t.Errorf("a path that is not mounted became %q", host)
	}
	onlyKnownFlags(t, Resolve(c.Launch, DefaultVersion, files(nil)).Settings)
}
