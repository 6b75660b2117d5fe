//go:build lab

package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"testing"

	"etcdwiz/internal/lab"
)

// TestLabPrometheus has a real Prometheus scrape a cluster through its firewalls, and holds each rule to its test.
func TestLabPrometheus(t *testing.T) {
	t.Parallel()
	programs := lab.Programs(t, "prometheus")
	r := newRig(t, 3, lab.Kinds(lab.Debian12, lab.Debian12, lab.Locked))
	r.save()
	r.run("monitoring", "--out", "monitoring").exits(2).says("metrics: {port: 2381, from: [ITS_ADDRESS]}")
	r.file.Firewall, r.file.Metrics = keys{"enabled": true}, keys{"from": []string{laptopAddress}}
	r.save()
	r.apply()
	r.equal("a host that is not in metrics.from", reaches(r, 1, 3, 2381), "no")
	r.must("monitoring", "--out", "monitoring")

	r.story("every rule has a test, which it passes")
	tests, err := filepath.Abs("testdata/alerts_test.yml")
	r.check(err)
	r.write("monitoring/alerts_test.yml", r.read(tests))
	for _, rule := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(r.read("monitoring/alerts.yml"), -1) {
		r.contains(r.read(tests), `alertname="`+rule[1]+`"`)
	}
	r.exec(programs+"/promtool", "test", "rules", "monitoring/alerts_test.yml").exits(0)

	r.story("every metric that a rule reads is scraped")
	r.launch("sh", "-c", "exec "+programs+"/prometheus --config.file monitoring/prometheus.yml --web.listen-address 127.0.0.1:9090 2>/dev/null")
	answers := func(query, wanted string) {
		r.t.Helper()
		r.eventually(query, func() error { return lacks(askLaptop(r, 9090, "/api/v1/query?query="+url.QueryEscape(query)), wanted) })
	}
	answers("sum(up)", `"3"]`)
	for _, metric := range regexp.MustCompile(`(etcd_\w+)\{`).FindAllStringSubmatch(r.read("monitoring/alerts.yml"), -1) {
		answers("count(count by (member) ("+metric[1]+"))", `"3"]`)
	}

	r.story("a stopped member fires an alert")
	r.On(2, "systemctl stop etcd")
	answers(`ALERTS{alertname="EtcdMemberDown",alertstate="firing"}`, `"member":"etcd2"`)
}

// askLaptop returns a page from a server on the laptop, or why there is none.
func askLaptop(r *rig, port int, path string) string {
	client := http.Client{Transport: &http.Transport{
		DialContext:       func(ctx context.Context, _, address string) (net.Conn, error) { return r.Dial(ctx, address) },
		DisableKeepAlives: true,
	}}
	response, err := client.Get(fmt.Sprintf("http://127.0.0.1:%d%s", port, path))
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}
