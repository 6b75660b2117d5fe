package tui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/spec"
)

func (o *operator) reachRecords(options Options) {
	o.Helper()
	options.Hosts = threeHosts
	o.engine.unpublished = facts.Findings{{Severity: facts.Error, Summary: "etcd1.corp.example has no address record."}}
	o.open(options)
	o.press("enter down down right down Corp.Example. down db enter enter enter")
	o.sees("● Checks", "5/6", "etcd1.corp.example. 300 IN A 10.0.0.11", "_etcd-server-ssl-db._tcp.corp.example. 300 IN SRV 0 0 2380")
}

func TestTheWizardWaitsForTheRecords(t *testing.T) {
	story(t, func(o *operator) {
		o.reachRecords(Options{})
		o.press("right")
		o.sees("host-record=etcd3.corp.example,10.0.0.13")
		if text, _ := o.app.exitReport(); !strings.Contains(text, "\nsrv-host=_etcd-client-ssl-db._tcp.corp.example,etcd3.corp.example,2379\n") {
			o.Fatalf("leaving prints %q", text)
		}
		o.expect("lookups before Enter", fmt.Sprint(o.engine.lookups), "0")
		o.press("enter")
		o.sees("Waiting for the records", "has no address record")
		o.engine.mu.Lock()
		o.engine.unpublished = nil
		o.engine.mu.Unlock()
		time.Sleep(recordsPause)
		o.idle()
		o.sees("Every check passed")
		o.press("enter enter")
		o.expect("discovery", fmt.Sprint(o.engine.saved.Discovery), fmt.Sprint(spec.Discovery{Mode: spec.DNS, Domain: "corp.example", ServiceName: "db"}))
	})
}

func TestAWaivedDNSCheckDoesNotHoldTheWizard(t *testing.T) {
	story(t, func(o *operator) {
		o.reachRecords(Options{Skip: []string{"dns"}})
		o.press("enter")
		o.sees("Are the hosts ready?")
	})
}

// writeCAs puts a CA's files, and the key of another, into the working folder.
func writeCAs(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"ca", "other"} {
		ca, err := pki.NewCA(name, pki.Profile{Validity: time.Hour}, time.Now())
		if err == nil {
			err = errors.Join(os.WriteFile(name+".pem", ca.Cert, 0o600), os.WriteFile(name+".key", ca.Key, 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestAWrongCAKeyIsRefusedOnItsOwnPage(t *testing.T) {
	writeCAs(t)
	story(t, func(o *operator) {
		o.open(Options{Hosts: threeHosts})
		o.press("enter enter enter right down ca.pem down other.key enter")
		o.sees("● Security", "other.key▏ ✗")
		o.press("ctrl+u lost.key enter")
		o.sees("● Security", "does not exist")
		o.press("ctrl+u ca.key enter")
		o.sees("● Checks")
	})
}

func TestRareChoicesReachTheFile(t *testing.T) {
	writeCAs(t)
	story(t, func(o *operator) {
		o.open(Options{Hosts: "10.0.0.11"})
		o.press("enter down down left down https://10.0.0.5:2379/ down left down 203.0.113.7 down right")
		o.sees("behind NAT ○ no ● yes, to 10.0.0.11")
		o.press("ctrl+o db1.corp down svc-ca.pem enter left down /opt/bin")
		o.sees("● host", "More: WAL folder, Config style, Options")
		o.press("ctrl+o /wal/etcd down right down")
		o.write("--log-level=warn cipher-suites=A,B")
		o.press("enter right down ca.pem down ca.key ctrl+o right right down 90D down lb.corp,10.0.0.9 down Acme")
		o.sees("rsa-2048", "Locality")
		o.press("enter esc esc")
		o.sees("WAL folder /wal/etcd")
		o.press("enter enter enter")
		o.sees("Login the user that ssh would choose", "/var/lib/etcd, and the write-ahead log in /wal/etcd")
		o.press("enter")
		c := o.engine.saved
		o.expect("node", c.Nodes[0].SSH.Host+" "+c.Nodes[0].Address+" "+c.Nodes[0].Listen+" "+c.Nodes[0].Hostname, "10.0.0.11 203.0.113.7 10.0.0.11 db1.corp")
		o.expect("discovery", fmt.Sprint(c.Discovery), fmt.Sprint(spec.Discovery{Mode: spec.Service, URL: "https://10.0.0.5:2379", CACert: "svc-ca.pem"}))
		o.expect("etcd", fmt.Sprint(c.Etcd), fmt.Sprint(spec.Etcd{
			Source: spec.OnHost, BinDir: "/opt/bin", WALDir: "/wal/etcd", ConfigStyle: spec.YAMLStyle,
			Options: spec.Options{{Name: "log-level", Value: "warn"}, {Name: "cipher-suites", Value: "A,B"}},
		}))
		o.expect("tls", fmt.Sprint(c.TLS), fmt.Sprint(spec.TLS{
			CACert: "ca.pem", CAKey: "ca.key", Algorithm: "rsa-2048", Validity: "90d",
			ExtraSANs: []string{"lb.corp", "10.0.0.9"}, Subject: spec.Subject{Organization: "Acme"},
		}))
	})
}

func TestNoTLSIsWarnedOf(t *testing.T) {
	story(t, func(o *operator) {
		o.open(Options{Hosts: threeHosts})
		o.press("enter enter enter right right")
		o.sees("● no TLS", "can read and change everything")
		o.press("enter enter enter enter")
		o.sees("MEMBER", "! no TLS")
	})
}

func TestWhatTheEngineRefusesStandsBesideItsField(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.previewErr = spec.Problems{{Key: "etcd.options.log-level", Cause: "etcd 3.3.15 has no such flag"}}
		o.open(Options{Hosts: threeHosts})
		o.press("enter enter ctrl+o down down log-level=warn enter enter")
		o.sees("● etcd", `▸ Options log-level=warn▏ ✗ "log-level": etcd 3.3.15 has no such flag`)
	})
}

func TestAPlanInTwoPartsIsAcceptedTwice(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.amend = func(_ context.Context, p *engine.Preview) {
			if len(o.engine.done) == 0 {
				p.Plan = plan.Plan{More: true, Steps: []plan.Step{{Node: "etcd1", Label: "package", Summary: "Install the package"}}}
			}
		}
		o.reachReview()
		o.press("enter")
		o.sees("The first part is done", "Start etcd")
		o.expect("steps done", strings.Join(o.engine.done, ", "), "etcd1 package")
		o.press("enter")
		o.sees("The cluster is healthy")
	})
}
