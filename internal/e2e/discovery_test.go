//go:build lab

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"etcdwiz/internal/lab"
)

const (
	srvDomain = "etcd.test"
	// outsider is the host that is no member. It serves DNS and the discovery services.
	outsider = 4
)

// founding is one way for members to find each other.
type founding struct {
	series, style string
	// plain means no TLS: in the cluster for SRV, and to the service otherwise.
	plain bool
	name  string
}

func (f founding) String() string {
	return strings.Join([]string{f.series, f.style, map[bool]string{true: "plain", false: "tls"}[f.plain], cmp.Or(f.name, "unnamed")}, "-")
}

func TestLabDiscovery(t *testing.T) {
	shared, pki := discoveryRig(t)
	t.Run("wrong records", func(t *testing.T) {
		r := foundingRig(t, shared, founding{series: series, style: "env"})
		r.file.Discovery = keys{"mode": "dns", "domain": srvDomain}
		r.save()
		wrongRecordsAreNamed(r)
	})
	t.Run("wrong service", func(t *testing.T) {
		r := foundingRig(t, shared, founding{series: "3.5", style: "env"})
		r.untouched(func() {
			for port, says := range map[int]string{2479: "--enable-v2", 2999: "Check discovery.url"} {
				r.file.Discovery = keys{"mode": "service", "url": fmt.Sprintf("http://%s:%d", r.Address(outsider), port)}
				r.save()
				r.contains(r.refused("discovery", "apply", "--yes").Fix, says)
			}
		})
	})
	foundEach(t, shared, pki,
		[]founding{{"3.6", "env", false, "blue"}, {"3.3", "yaml", true, ""}},
		[]founding{{"3.6", "yaml", false, ""}, {"3.5", "env", true, ""}})
}

func TestSweepDiscovery(t *testing.T) {
	bySRV := []founding{
		{"3.3", "yaml", false, ""}, {"3.4", "yaml", false, "blue"}, {"3.5", "flags", true, "blue"}, {"3.6", "flags", true, ""}, {"3.7", "yaml", false, "blue"},
	}
	byService := []founding{
		{"3.6", "env", true, ""}, {"3.6", "yaml", true, ""}, {"3.7", "flags", false, ""}, {"3.7", "yaml", true, ""}, {"3.3", "yaml", true, ""}, {"3.4", "flags", true, ""},
	}
	shared, pki := discoveryRig(t)
	foundEach(t, shared, pki, bySRV, byService)
}

// discoveryRig has three hosts for members, and the outsider with its services.
func discoveryRig(t *testing.T) (shared *rig, pki string) {
	shared = newRig(t, outsider)
	shared.hosts, shared.file.Nodes = 3, shared.file.Nodes[:3]
	for k := 1; k <= outsider; k++ {
		shared.On(k, "! command -v dig && echo nameserver "+shared.Address(outsider)+" >/etc/resolv.conf")
	}
	// Debian's installer and cloud-init write such a line.
	shared.On(3, "echo 127.0.1.1 etcd3.etcd.test etcd3 >>/etc/hosts")
	return shared, serveDiscovery(shared)
}

func foundEach(t *testing.T, r *rig, pki string, bySRV, byService []founding) {
	for _, f := range bySRV {
		t.Run("srv "+f.String(), func(t *testing.T) { foundBySRV(foundingRig(t, r, f), f) })
	}
	for _, f := range byService {
		t.Run("service "+f.String(), func(t *testing.T) { foundByService(foundingRig(t, r, f), f, pki) })
	}
}

// foundingRig is a new project on the same hosts.
func foundingRig(t testing.TB, r *rig, f founding) *rig {
	other := *r
	other.t, other.dir = t, t.TempDir()
	other.file.Etcd = keys{"source": lab.Programs(t, f.series), "config-style": f.style}
	return &other
}

// foundForNow applies the file, and destroys the cluster when the test ends.
func foundForNow(r *rig) {
	r.t.Helper()
	r.t.Cleanup(func() { r.must("destroy", "--confirm", r.file.Name) })
	r.apply()
	r.oneCluster()
	r.settled()
}

// publishRecords has dnsmasq serve these lines and no others.
func publishRecords(r *rig, records string) {
	r.t.Helper()
	r.check(os.WriteFile(r.disk(outsider, "/etc/records.conf"), []byte(records), 0o644))
	r.On(outsider, `systemctl stop records 2>/dev/null
		systemd-run -q --collect -u records -p Type=forking dnsmasq --no-resolv --no-hosts --local=/test/ -C /etc/records.conf`)
}

func wrongRecordsAreNamed(r *rig) {
	right := r.must("dns", "--format", "dnsmasq").stdout
	const peers = "_etcd-server-ssl._tcp." + srvDomain
	second := "srv-host=" + peers + ",etcd2.etcd.test,2380"
	r.untouched(func() {
		for _, c := range []struct{ from, to, says string }{
			{right, "", "has no address record"},
			{second, "", peers + " has no record with the target etcd2.etcd.test"},
			{"-ssl", "", "a cluster with TLS needs them under " + peers},
			{"etcd2.etcd.test,2380", "etcd2.etcd.test,2379", "gives port 2379 for etcd2.etcd.test, which listens on 2380"},
			{"etcd2.etcd.test,2380", "etcd9.etcd.test,2380", "has the target etcd9.etcd.test, port 2380, which is no member"},
			{r.Address(2), r.Address(outsider), "etcd2.etcd.test resolves to " + r.Address(outsider)},
		} {
			publishRecords(r, strings.ReplaceAll(right, c.from, c.to))
			res := r.run("apply", "--yes", "--json").exits(1)
			if !slices.ContainsFunc(decode[report](res).Findings, func(f finding) bool {
				return f.Check == "dns" && f.Severity == "error" && strings.Contains(f.Summary, c.says)
			}) {
				r.t.Errorf("want an error that says %q from %s", c.says, res)
			}
		}
	})

	r.story("etcd 3.4 would exit without -ssl records")
	old := foundingRig(r.t, r, founding{series: "3.4", style: "env"})
	old.file.TLS = keys{"enabled": false}
	old.save()
	publishRecords(r, old.must("dns", "--format", "dnsmasq").stdout)
	r.contains(old.refused("dns", "plan").Summary, "etcd 3.4 cannot")

	r.story("a name server that refuses is passed over, as etcd passes it over")
	publishRecords(r, right)
	r.On(1, `cp /etc/resolv.conf /run/resolv.conf; sed -i '1i nameserver 127.0.0.1' /etc/resolv.conf
		systemd-run -q --collect -u refuser -p Type=forking dnsmasq --no-resolv --no-hosts`)
	defer r.On(1, "cp /run/resolv.conf /etc/resolv.conf; systemctl stop refuser")
	res := r.must("plan", "--json")
	if slices.ContainsFunc(decode[report](res).Findings, func(f finding) bool { return f.Check == "dns" }) {
		r.t.Errorf("want no word of DNS from %s", res)
	}
}

func foundBySRV(r *rig, f founding) {
	r.file.Discovery = keys{"mode": "dns", "domain": srvDomain}
	ctl := "ETCDCTL_API=3 /srv/etcdctl --discovery-srv " + srvDomain
	if f.name != "" {
		r.file.Discovery["service-name"] = f.name
		ctl += " --discovery-srv-name " + f.name
	}
	if f.plain {
		r.file.TLS = keys{"enabled": false}
	}
	r.save()

	r.write("zone", "$TTL 300\n@ SOA ns.invalid. admin.invalid. 1 1h 1h 1w 1h\n@ NS ns.invalid.\n"+r.must("dns", "--format", "bind").stdout)
	r.equal("named-checkzone", r.exec("named-checkzone", "-k", "fail", "-S", "fail", "-i", "local", srvDomain, "zone").exits(0).stdout,
		"zone etcd.test/IN: loaded serial 1\nOK\n")
	records := r.must("dns", "--format", "dnsmasq").stdout
	publishRecords(r, records)
	foundForNow(r)

	// It runs where no member does, so only the records can lead it to one.
	r.exec("sh", "-ec", `eval "$(etcdwiz env)"; cp "$1/etcdctl" "$2"
		[ -z "$ETCDCTL_CERT" ] || { cp "$ETCDCTL_CACERT" "$2/ca"; cp "$ETCDCTL_CERT" "$2/cert"; cp "$ETCDCTL_KEY" "$2/key"; }`,
		"copy", lab.Programs(r.t, f.series), r.disk(outsider, "/srv")).exits(0)
	if !f.plain {
		ctl += " --cacert /srv/ca --cert /srv/cert --key /srv/key"
		for _, k := range r.all() {
			for _, file := range []string{"server", "peer"} {
				names := r.On(k, "openssl x509 -noout -ext subjectAltName -in /etc/etcd/pki/"+file+".crt") + ","
				r.contains(names, "DNS:"+name(k)+"."+srvDomain+",", "DNS:"+name(k)+",", "DNS:"+srvDomain+",", "IP Address:"+r.Address(k)+",")
			}
		}
	}
	r.On(outsider, ctl+" put found srv")
	r.equal("the key", r.get("found"), "srv")

	r.story("a formed cluster needs no SRV records, and destroy needs no DNS")
	publishRecords(r, strings.ReplaceAll(records, "srv-host=", "#"))
	r.settled()
	publishRecords(r, "")
}

// serveDiscovery starts two etcds: one with the v2 API on port 2379, and one without on 2479, which
// also serves 2579 with TLS. It returns the folder of ca.crt, and of tls.crt and tls.key, which
// that port asks for.
func serveDiscovery(r *rig) string {
	r.check(r.command("cp", filepath.Join(lab.Programs(r.t, "3.5"), "etcd"), r.disk(outsider, "/usr/local/bin")).Run())
	r.On(outsider, `set -e; mkdir /srv/pki; cd /srv/pki; ip=`+r.Address(outsider)+`
		new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
		$new -subj /CN=ca -keyout ca.key -out ca.crt
		$new -subj /CN=service -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:$ip -addext basicConstraints=CA:false
		serve() {
			unit=$1 peer=$2 urls=$3; shift 3
			systemd-run -q -u $unit -p Type=notify etcd --data-dir /srv/$unit --heartbeat-interval 10 --election-timeout 100 \
				--listen-peer-urls http://127.0.0.1:$peer --listen-client-urls $urls --advertise-client-urls $urls "$@"
		}
		serve old 2380 http://$ip:2379 --enable-v2
		serve new 2480 http://$ip:2479,https://$ip:2579 --client-cert-auth --trusted-ca-file $PWD/ca.crt --cert-file $PWD/tls.crt --key-file $PWD/tls.key`)
	return r.disk(outsider, "/srv/pki")
}

func foundByService(r *rig, f founding, pki string) {
	v2 := f.series < "3.6"
	url := "http://" + r.Address(outsider) + map[bool]string{true: ":2379", false: ":2479"}[v2]
	r.file.Discovery = keys{"mode": "service", "url": url}
	if !f.plain {
		r.file.Discovery = keys{"mode": "service", "url": "https://" + r.Address(outsider) + ":2579", "ca-cert": pki + "/ca.crt", "cert": pki + "/tls.crt", "key": pki + "/tls.key"}
	}
	r.save()
	foundForNow(r)

	// The members must have met at the service, under the token in their settings.
	token := r.On(1, "grep -rhoE 'etcdwiz-prod-[a-z0-9]+' /etc/etcd /etc/systemd/system/etcd.service | sort -u")
	var registry string
	if v2 {
		registry = r.On(outsider, "curl -sf "+url+"/v2/keys/_etcd/registry/"+token)
	} else {
		registry = r.exec("etcdctl", "--endpoints", url, "get", "--prefix", "/_etcd/registry/"+token+"/").exits(0).stdout
	}
	for _, k := range r.all() {
		r.contains(registry, fmt.Sprintf("%s=https://%s:2380", name(k), r.Address(k)))
	}
}
