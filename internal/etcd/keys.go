package etcd

import (
	"context"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"etcdwiz/internal/facts"
)

// Tally counts all keys.
func (c *Client) Tally(ctx context.Context) (facts.Tally, error) {
	reply, err := c.kv.Range(ctx, &pb.RangeRequest{Key: []byte{0}, RangeEnd: []byte{0}, CountOnly: true})
	return facts.Tally{Revision: reply.GetHeader().GetRevision(), Keys: reply.GetCount()}, err
}

// CreatedAt is the revision at which a key was created, or zero if it does not exist.
func (c *Client) CreatedAt(ctx context.Context, key string) (int64, error) {
	reply, err := c.kv.Range(ctx, &pb.RangeRequest{Key: []byte(key), KeysOnly: true})
	if len(reply.GetKvs()) == 0 {
		return 0, err
	}
	return reply.Kvs[0].CreateRevision, nil
}

// Hash has the member read all its keys and their history, up to a revision.
func (c *Client) Hash(ctx context.Context, revision int64) (facts.DataHash, error) {
	reply, err := c.maintenance.HashKV(ctx, &pb.HashKVRequest{Revision: revision})
	return facts.DataHash{Revision: revision, Compacted: reply.GetCompactRevision(), Hash: reply.GetHash()}, err
}
