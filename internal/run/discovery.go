package run

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

const registerDeadline = 10 * time.Second

func register(ctx context.Context, sh hostShell, cluster *spec.Cluster, a plan.Register) error {
	ctx, cancel := context.WithTimeout(ctx, registerDeadline)
	defer cancel()
	config, err := discoveryService(sh, cluster)
	if err != nil {
		return err
	}
	key := render.Registry(a.Token) + "/_config/size"
	size := fmt.Sprint(len(cluster.Nodes))
	version := render.Version(sh.seat.Member)
	fix := "Check discovery.url, and that the host can reach it. Nothing is installed yet."
	if version.Has(settings.DiscoveryV3) {
		client := etcd.New(config)
		defer client.Close()
		err = client.Put(ctx, key, size)
	} else {
		err = etcd.PutV2(ctx, config, key, size)
	}
	if errors.Is(err, etcd.ErrNoV2) {
		fix = fmt.Sprintf("etcd %s needs a service that runs etcd 3.5 or older with --enable-v2. Nothing is installed yet.", version)
	}
	if err != nil {
		return facts.Refusal(checkname.Discovery, sh.seat.Address, fmt.Sprintf("%s cannot use the discovery service at %s.", sh.seat.Address, config.URL), facts.Say(fix), err.Error())
	}
	return nil
}

// discoveryService is the service as the member's host reaches it.
func discoveryService(sh hostShell, c *spec.Cluster) (etcd.Config, error) {
	d := c.Discovery
	config := etcd.Config{URL: d.URL, Dial: func(ctx context.Context, address string) (net.Conn, error) {
		return sh.fleet.Dial(ctx, sh.seat.SSH, address)
	}}
	if d.Cert != "" {
		pair, err := tls.LoadX509KeyPair(c.LocalPath(d.Cert), c.LocalPath(d.Key))
		if err != nil {
			return config, fmt.Errorf("discovery.cert and discovery.key: %w", err)
		}
		config.Certificates = func() []tls.Certificate { return []tls.Certificate{pair} }
	}
	if d.CACert == "" {
		var err error
		config.Roots, err = x509.SystemCertPool()
		return config, err
	}
	text, err := os.ReadFile(c.LocalPath(d.CACert))
	if err != nil {
		return config, fmt.Errorf("discovery.ca-cert: %w", err)
	}
	config.Roots = x509.NewCertPool()
	if !config.Roots.AppendCertsFromPEM(text) {
		return config, errors.New("discovery.ca-cert holds no certificate")
	}
	return config, nil
}
