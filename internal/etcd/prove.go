package etcd

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
)

// TryRead makes one linearizable read of a key over gRPC, on a connection of its own.
func TryRead(ctx context.Context, config Config, key string) error {
	client := New(config)
	defer client.Close()
	_, err := client.kv.Range(ctx, &pb.RangeRequest{Key: []byte(key), CountOnly: true})
	return err
}

// TryReadThroughGateway is TryRead by way of the JSON gateway, which Patroni uses.
func TryReadThroughGateway(ctx context.Context, config Config, key string) error {
	transport := &http.Transport{
		DialContext:     func(ctx context.Context, _, address string) (net.Conn, error) { return config.Dial(ctx, address) },
		TLSClientConfig: &tls.Config{RootCAs: config.Roots, Certificates: config.Certificates()},
	}
	defer transport.CloseIdleConnections()
	g := &gateway{client: &http.Client{Transport: transport}, url: config.URL + "/v3"}
	err := g.read(ctx, config.Login, key)
	if errors.Is(err, errNoSuchPath) {
		// This is the path on etcd 3.3.
		g.url = config.URL + "/v3beta"
		err = g.read(ctx, config.Login, key)
	}
	return err
}

var errNoSuchPath = errors.New("the JSON gateway is off")

// gateway is one member's JSON gateway.
type gateway struct {
	client     *http.Client
	url, token string
}

// gatewayRequest has the fields of a login and of a read.
type gatewayRequest struct {
	Name      string `json:"name,omitempty"`
	Password  string `json:"password,omitempty"`
	Key       []byte `json:"key,omitempty"`
	CountOnly bool   `json:"count_only,omitempty"`
}

func (g *gateway) read(ctx context.Context, login Login, key string) error {
	if login.User != "" {
		err := g.post(ctx, "/auth/authenticate", gatewayRequest{Name: login.User, Password: login.Password})
		if err != nil && !strings.Contains(err.Error(), rpctypes.ErrAuthNotEnabled.Error()) {
			return err
		}
	}
	return g.post(ctx, "/kv/range", gatewayRequest{Key: []byte(key), CountOnly: true})
}

// post keeps the token of an answer that has one.
func (g *gateway) post(ctx context.Context, path string, fields gatewayRequest) error {
	body, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if g.token != "" {
		request.Header.Set("Authorization", g.token)
	}
	response, err := g.client.Do(request)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, 1<<16))
	var answer struct{ Token, Message string }
	_ = json.Unmarshal(text, &answer)
	switch {
	case response.StatusCode == http.StatusNotFound:
		return errNoSuchPath
	case response.StatusCode == http.StatusOK:
		g.token = answer.Token
		return err
	case answer.Message != "":
		return errors.New(answer.Message)
	}
	return fmt.Errorf("%s: %.200s", response.Status, bytes.TrimSpace(text))
}
