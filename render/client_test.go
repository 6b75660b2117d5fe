package render

import (
	"strings"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

func listedAccess(format spec.ClientFormat, dir, password string) Access {
	host := spec.ClientHost{Client: spec.Client{Name: "app", Format: format, Dir: dir}}
	return ClientAccess(host, facts.ClientSetup{Endpoints: []string{"https://10.0.0.1:2379", "https://[fd00::2]:2379"}, Auth: true}, password)
}

func TestClientSettings(t *testing.T) {
	for _, c := range []struct {
		format         spec.ClientFormat
		password, want string
	}{
		{spec.EtcdctlFormat, "SECRET", "ETCDCTL_ENDPOINTS='https://10.0.0.1:2379,https://[fd00::2]:2379'\nETCDCTL_CACERT=/a/ca.crt\n"},
		{spec.EtcdctlFormat, "", "ETCDCTL_KEY=/a/client.key\n"},
		{spec.APIServerFormat, "", "--etcd-keyfile=/a/client.key --etcd-compaction-interval=0'\n"},
		{spec.KubeadmFormat, "", "etcd:\n  external:\n    endpoints:\n      - https://10.0.0.1:2379\n"},
		{spec.PatroniFormat, "SECRET", "    - '[fd00::2]:2379'\n  cacert: /a/ca.crt\n"},
	} {
		text, err := ClientSettings(c.format, listedAccess(c.format, "/a", c.password), false)
		if err != nil || !strings.Contains(text, c.want) || PasswordIn(c.format, text) != c.password {
			t.Errorf("%s: want %q and the password %q, got %v and\n%s", c.format, c.want, c.password, err, text)
		}
	}
}

const apiServerPod = `# Edited by hand.
metadata:
  name: kube-apiserver
spec:
  containers:
    - command:
        - kube-apiserver
        - --etcd-servers=https://127.0.0.1:2379
        - --audit-log-path=/var/log/audit # wanted by the auditor
        - --etcd-cafile=/etc/kubernetes/pki/etcd/ca.crt
      volumeMounts:
        - {mountPath: /etc/kubernetes/pki, name: k8s-certs}
  volumes:
    - {hostPath: {path: /etc/kubernetes/pki}, name: k8s-certs}
`

func TestTheAPIServersManifestKeepsAllElse(t *testing.T) {
	for dir, mounts := range map[string]int{"/etc/kubernetes/pki/etcdwiz": 0, "/etc/kubernetes/pki-2": 2} {
		access := listedAccess(spec.KubeadmFormat, dir, "")
		manifest, err := ParseAPIServerManifest(apiServerPod)
		if err != nil || !manifest.PointAt(access, false) {
			t.Fatalf("%s: nothing has changed: %v", dir, err)
		}
		text, _ := manifest.Restarted("now")
		for _, want := range []string{"# Edited by hand.", "/var/log/audit # wanted by the auditor", "--etcd-cafile=" + dir + "/ca.crt", noCompaction, "etcdwiz/restarted-at: now"} {
			if strings.Count(text, want) != 1 {
				t.Errorf("want %q once in\n%s", want, text)
			}
		}
		if got := strings.Count(text, clientVolume); got != mounts {
			t.Errorf("%s: the volume is named %d times in\n%s", dir, got, text)
		}
		again, err := ParseAPIServerManifest(text)
		if err != nil || again.PointAt(access, true) {
			t.Errorf("a second edit changes more: %v", err)
		}
		access.Auth = false
		again.PointAt(access, true)
		if text, _ := again.Restarted("later"); strings.Contains(text, noCompaction) || strings.Contains(text, "now") {
			t.Errorf("without authentication, the API server must compact again:\n%s", text)
		}
	}
}

func TestWhatIsNoAPIServersManifest(t *testing.T) {
	for _, text := range []string{"", "[a", "- a\n", "spec: {containers: [{command: [sleep]}]}"} {
		if _, err := ParseAPIServerManifest(text); err == nil {
			t.Errorf("%q is taken for one", text)
		}
	}
}
