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

	"etcdwiz/internal/facts"
)

// Members asks a peer port for its member list and its cluster's ID. The port answers with or
// without a quorum, and holds the caller to the same rules as it does another member.
func Members(ctx context.Context, config Config) ([]facts.Member, uint64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, config.URL+"/members", nil)
	if err != nil {
		return nil, 0, err
	}
	response, err := config.roundTrip(request)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("no answer came in time")
	}
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = response.Body.Close() }()
	var entries []struct {
		ID                   uint64
		Name                 string
		PeerURLs, ClientURLs []string
		IsLearner            bool
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&entries); err != nil {
		return nil, 0, fmt.Errorf("the answer, with status %d, is not that of etcd's peer port", response.StatusCode)
	}
	var members []facts.Member
	for _, e := range entries {
		members = append(members, facts.Member{ID: e.ID, Name: facts.Printable(e.Name), PeerURLs: e.PeerURLs, ClientURLs: e.ClientURLs, Learner: e.IsLearner})
	}
	cluster, _ := strconv.ParseUint(response.Header.Get("X-Etcd-Cluster-ID"), 16, 64)
	return members, cluster, nil
}

func (c Config) roundTrip(request *http.Request) (*http.Response, error) {
	transport := &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return c.Dial(ctx, address) },
		TLSClientConfig: &tls.Config{
			RootCAs: c.Roots, InsecureSkipVerify: c.Roots == nil,
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
				return &append(c.Certificates(), tls.Certificate{})[0], nil
			},
		},
		DisableKeepAlives: true,
	}
	return transport.RoundTrip(request)
}
