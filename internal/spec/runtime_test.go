package spec

import (
	"strings"
	"testing"
)

func withEtcd(keys, nodeKeys string) string {
	return "version: 1\nname: prod\netcd: {" + keys + "}\nnodes:\n  - {name: a, address: 10.0.0.1, etcd: {" + nodeKeys + "}}\n"
}

func TestRuntimeKeys(t *testing.T) {
	for _, c := range []struct{ keys, nodeKeys, want string }{
		{"version: 3.6.17", "", "systemd 3.6.17 etcd /etc/kubernetes/manifests"},
		{"runtime: docker, version: 3.6.17", "", "docker 3.6.17 2379 /etc/kubernetes/manifests"},
		{"runtime: static-pod, image: 'hub.corp:5000/etcd:3.6.5-0', manifest-dir: /pods", "user: root", "static-pod 3.6.5 root /pods"},
		{"runtime: docker, image: 'etcd:ours', version: 3.5.36, user: 1000", "", "docker 3.5.36 1000 /etc/kubernetes/manifests"},
		{"runtime: docker, image: 'etcd:v3.6.17'", "runtime: systemd, version: 3.6.17", "systemd 3.6.17 etcd /etc/kubernetes/manifests"},
	} {
		t.Run(c.keys, func(t *testing.T) {
			m := mustParse(t, withEtcd(c.keys, c.nodeKeys)).Members()[0]
			if got := strings.Join([]string{string(m.Runtime), m.Version, m.User, m.ManifestDir}, " "); got != c.want {
				t.Errorf("%s: got %q, want %q", c.keys, got, c.want)
			}
		})
	}
}

func TestBadRuntimeKeys(t *testing.T) {
	for keys, want := range map[string]string{
		"runtime: podman":                                        "static-pod",
		"image: 'etcd:v3.6.17'":                                  "is only for runtime",
		"runtime: docker, image: 'etcd v3'":                      "is not an image's name",
		"runtime: docker, image: 'etcd:latest'":                  "give etcd.version too",
		"runtime: docker, image: 'etcd:v3.5.1', version: 3.6.17": "the image's tag says 3.5.1",
		"runtime: docker, image: 'etcd:v2.3.8'":                  "2.3",
		"runtime: docker, user: etcd":                            "must be root or a number",
		"user: 'a b'":                                            "neither an account's name nor a number",
		"runtime: static-pod, manifest-dir: pods":                "manifest-dir",
	} {
		t.Run(keys, func(t *testing.T) {
			if _, err := Parse("cluster.yaml", []byte(withEtcd(keys, ""))); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", keys, err, want)
			}
		})
	}
}
