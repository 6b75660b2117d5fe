//go:build linux

package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"etcdwiz/internal/engine"
)

const (
	// quota is small, so that it fills in seconds.
	quota = 64 << 20
	// fillTo stops short of the alarm, so that the warning can be seen and heeded.
	fillTo = quota * 0.88
)

// clients plays the programs that use the demo's cluster.
type clients struct {
	engine *engine.Engine
	// life ends with the demo.
	life context.Context

	mu sync.Mutex
	// stopLoad is nil unless the load runs.
	stopLoad context.CancelFunc
}

func (c *clients) connect() (*clientv3.Client, error) {
	cluster, err := c.engine.Load()
	if err != nil {
		return nil, err
	}
	access, err := c.engine.Access(cluster, "")
	if err != nil {
		return nil, err
	}
	config := clientv3.Config{Endpoints: access.Endpoints, Logger: zap.NewNop(), Context: c.life}
	if access.Cert != "" {
		if config.TLS, err = (transport.TLSInfo{TrustedCAFile: access.CACert, CertFile: access.Cert, KeyFile: access.Key}).ClientConfig(); err != nil {
			return nil, err
		}
	}
	return clientv3.New(config)
}

// toggleLoad starts or stops a steady stream of writes and reads.
func (c *clients) toggleLoad(context.Context, string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopLoad != nil {
		c.stopLoad()
		c.stopLoad = nil
		return "The load has stopped.", nil
	}
	etcd, err := c.connect()
	if err != nil {
		return "", err
	}
	var ctx context.Context
	ctx, c.stopLoad = context.WithCancel(c.life)
	go runLoad(ctx, etcd)
	return "Clients now write and read. Press 4 to see their keys, or L to stop them.", nil
}

func runLoad(ctx context.Context, etcd *clientv3.Client) {
	defer func() { _ = etcd.Close() }()
	go func() {
		for range etcd.Watch(ctx, "/shop/", clientv3.WithPrefix()) {
			// The watch is there to be counted.
		}
	}()
	folders := []string{"/shop/orders/", "/shop/stock/", "/sessions/", "/config/"}
	for ctx.Err() == nil {
		key := fmt.Sprintf("%s%03d", folders[rand.N(len(folders))], rand.N(200))
		// A member may be stopped. The next request tries again.
		try, cancel := context.WithTimeout(ctx, time.Second)
		_, _ = etcd.Put(try, key, fmt.Sprintf(`{"count": %d}`, rand.N(1000)))
		_, _ = etcd.Get(try, key)
		cancel()
		time.Sleep(rand.N(40 * time.Millisecond))
	}
}

// fill rewrites one large key until the database is near its quota.
func (c *clients) fill(ctx context.Context, _ string) (string, error) {
	etcd, err := c.connect()
	if err != nil {
		return "", err
	}
	defer func() { _ = etcd.Close() }()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	value := strings.Repeat("a line of a report\n", 15_000)
	for {
		status, err := pb.NewMaintenanceClient(etcd.ActiveConnection()).Status(ctx, &pb.StatusRequest{})
		if err != nil {
			return "", err
		}
		if float64(status.DbSize) > fillTo {
			return "The database is near its quota. U shows why, and f mends it.", nil
		}
		if _, err := etcd.Put(ctx, "/reports/daily", value); err != nil {
			return "", err
		}
		time.Sleep(100 * time.Millisecond)
	}
}
