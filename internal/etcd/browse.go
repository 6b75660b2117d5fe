package etcd

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/grpc"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/users"
)

// These reads are serializable: the member answers from its own copy, and the leader has no part in them.

const (
	// pageTime is how long a page may take to fill. What has been found by then is the page.
	pageTime = 700 * time.Millisecond
	// filterBatch is how many names are read at once in search of those that match.
	filterBatch = 2000
	// manyKeys is how many make a range slow. etcd counts all keys in a range, however few it returns.
	manyKeys = 50_000
	// everything, as the end of a range, means no end.
	everything = "\x00"
)

// ListKeys reads a page of a folder. It skips over each subfolder, and reads no value.
func (c *Client) ListKeys(ctx context.Context, q facts.KeyQuery) (facts.KeyPage, error) {
	return listKeys(q, func(from, to string, limit int) (*pb.RangeResponse, error) {
		return c.kv.Range(ctx, &pb.RangeRequest{Key: []byte(from), RangeEnd: []byte(to), Limit: int64(limit), KeysOnly: true, Serializable: true})
	})
}

type rangeReader func(from, to string, limit int) (*pb.RangeResponse, error)

func listKeys(q facts.KeyQuery, read rangeReader) (facts.KeyPage, error) {
	page := facts.KeyPage{Next: max(q.From, q.Prefix, everything)}
	batch := q.Limit + 1
	if q.Filter != "" {
		batch = filterBatch
	}
	folderEnd := users.PrefixEnd(q.Prefix)
	var nearEnds []string
	isLarge := false
	for began := time.Now(); time.Since(began) < pageTime; {
		end := folderEnd
		if len(nearEnds) > 0 {
			end, nearEnds = nearEnds[0], nearEnds[1:]
		}
		reply, err := read(page.Next, end, batch)
		if err != nil {
			return page, err
		}
		page.Revision = cmp.Or(page.Revision, reply.GetHeader().GetRevision())
		isLarge = isLarge || reply.Count > manyKeys
		last, isFull := takeKeys(&page, q, reply.Kvs)
		switch {
		case isFull:
			return page, nil
		case page.Next == everything, !reply.More && end == folderEnd:
			page.Next = ""
			return page, nil
		case reply.More && last.IsFolder && isLarge:
			nearEnds = endsNear(last.Name, q.Prefix)
		case !reply.More:
			page.Next = max(page.Next, end)
		}
		if folderEnd != everything && page.Next >= folderEnd {
			page.Next = ""
			return page, nil
		}
		nearEnds = slices.DeleteFunc(nearEnds, func(near string) bool { return near <= page.Next })
	}
	return page, nil
}

// takeKeys adds keys to the page, or the folders that they lie in, and moves Next past them.
// It returns the last that it has passed, and whether one was left for the next page.
func takeKeys(page *facts.KeyPage, q facts.KeyQuery, found []*mvccpb.KeyValue) (last facts.Key, isFull bool) {
	for _, kv := range found {
		key := keyOf(kv)
		if last.IsFolder && strings.HasPrefix(key.Name, last.Name) {
			continue
		}
		after := key.Name + "\x00"
		if folder := facts.FolderOf(key.Name, q.Prefix); folder != "" {
			key, after = facts.Key{Name: folder, IsFolder: true}, users.PrefixEnd(folder)
		}
		if q.Matches(key.Name) {
			if len(page.Keys) == q.Limit {
				return last, true
			}
			page.Keys = append(page.Keys, key)
		}
		last, page.Next = key, after
	}
	return last, false
}

// endsNear gives ever wider ranges in which the folder after this one may lie: that of the name with the next
// last letter, of the names that differ in the last letter, and of those with the same or the next first letter.
func endsNear(folder, prefix string) []string {
	name := strings.TrimSuffix(folder, "/")
	first := len(prefix) + 1
	if strings.HasPrefix(name[len(prefix):], "/") {
		first++
	}
	afterLastLetter := users.PrefixEnd(users.PrefixEnd(name))
	afterStem := users.PrefixEnd(name[:len(name)-1])
	afterFirstLetter := users.PrefixEnd(users.PrefixEnd(name[:min(first, len(name))]))
	ends := []string{afterLastLetter, afterStem, afterFirstLetter}
	slices.Sort(ends)
	return slices.DeleteFunc(slices.Compact(ends), func(end string) bool { return !strings.HasPrefix(end, prefix) })
}

func keyOf(kv *mvccpb.KeyValue) facts.Key {
	return facts.Key{Name: string(kv.Key), Created: kv.CreateRevision, Modified: kv.ModRevision, Version: kv.Version, Lease: kv.Lease}
}

// CountKeys counts all keys under a prefix, as they were at a revision.
func (c *Client) CountKeys(ctx context.Context, prefix string, revision int64) (int64, error) {
	reply, err := c.kv.Range(ctx, &pb.RangeRequest{
		Key: []byte(prefix), RangeEnd: []byte(users.PrefixEnd(prefix)), Revision: revision, CountOnly: true, Serializable: true,
	})
	return reply.GetCount(), err
}

// DescribeKey reads one key, and its value only if asked to.
func (c *Client) DescribeKey(ctx context.Context, name string, withValue bool) (facts.KeyDetails, error) {
	reply, err := c.kv.Range(ctx, &pb.RangeRequest{Key: []byte(name), KeysOnly: !withValue, Serializable: true})
	if len(reply.GetKvs()) == 0 {
		return facts.KeyDetails{Key: facts.Key{Name: name}}, err
	}
	details := facts.KeyDetails{Key: keyOf(reply.Kvs[0]), Exists: true}
	if withValue {
		details.Value = append([]byte{}, reply.Kvs[0].Value...)
	}
	if details.Lease != 0 {
		// Only the leader knows this, and there may be none.
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		lease, _ := c.lease.LeaseTimeToLive(ctx, &pb.LeaseTimeToLiveRequest{ID: details.Lease})
		details.LeaseLeft = time.Duration(max(0, lease.GetTTL())) * time.Second
	}
	return details, nil
}

// WatchKeys reports the changes under a prefix after a revision, until ctx ends. It keeps no value.
func (c *Client) WatchKeys(ctx context.Context, prefix string, after int64, report func(facts.KeyChange)) error {
	return c.call(ctx, func(ctx context.Context, conn *grpc.ClientConn) error {
		stream, err := pb.NewWatchClient(conn).Watch(ctx)
		if err != nil {
			return err
		}
		create := &pb.WatchCreateRequest{Key: []byte(max(prefix, everything)), RangeEnd: []byte(users.PrefixEnd(prefix)), StartRevision: after + 1}
		if err := stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: create}}); err != nil {
			return err
		}
		for {
			reply, err := stream.Recv()
			if err != nil {
				return err
			}
			if reply.Canceled {
				return errors.New(cmp.Or(facts.Printable(reply.CancelReason), "the member has ended the watch"))
			}
			for _, event := range reply.Events {
				after = event.Kv.ModRevision
				report(facts.KeyChange{Key: keyOf(event.Kv), IsDeletion: event.Type == mvccpb.DELETE, At: time.Now()})
			}
		}
	})
}
