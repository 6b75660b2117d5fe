package etcd

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"etcdwiz/internal/facts"
)

// ErrLate means that a member neither answered nor refused before the deadline.
var ErrLate = errors.New("no answer came in time")

// get reads one of the peer port's JSON pages. The port answers with or without a quorum, and
// holds the caller to the same rules as it does another member.
func get[Page any](ctx context.Context, config Config, path string) (page Page, header http.Header, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, config.URL+path, nil)
	if err != nil {
		return page, nil, err
	}
	request.Close = true
	response, err := config.transport().RoundTrip(request)
	if errors.Is(err, context.DeadlineExceeded) {
		err = ErrLate
	}
	if err != nil {
		return page, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if err := json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&page); err != nil {
		return page, nil, fmt.Errorf("the answer, with status %d, is not that of etcd's peer port", response.StatusCode)
	}
	return page, response.Header, nil
}

// ClusterVersion asks a peer port which release the cluster as a whole behaves as.
func ClusterVersion(ctx context.Context, config Config) (string, error) {
	page, _, err := get[struct{ EtcdCluster string }](ctx, config, "/version")
	return facts.Printable(page.EtcdCluster), err
}

// Members asks a peer port for its member list and its cluster's ID.
func Members(ctx context.Context, config Config) ([]facts.Member, uint64, error) {
	members, header, err := get[[]*pb.Member](ctx, config, "/members")
	if err != nil {
		return nil, 0, err
	}
	cluster, _ := strconv.ParseUint(header.Get("X-Etcd-Cluster-ID"), 16, 64)
	return memberFacts(members), cluster, nil
}

func (c Config) transport() *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return c.Dial(ctx, address) },
		TLSClientConfig: &tls.Config{
			RootCAs: c.Roots, InsecureSkipVerify: c.Roots == nil,
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
				return &append(c.Certificates(), tls.Certificate{})[0], nil
			},
		},
	}
}
