//go:build lab

package e2e

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/connectivity"
)

// watcher keeps a copy of all keys, as a Kubernetes informer does. It lists them once, and watches
// from there. It lists them again only when etcd says that the history is compacted.
type watcher struct {
	mu sync.Mutex
	// copied is nil while the keys are to be listed.
	copied   keyspace
	revision int64
	// leap describes the first event that did not follow the one before.
	leap string
}

// watchers has a watcher for each host. It keeps its place while the client stays away from that host.
type watchers struct {
	mu     sync.Mutex
	byHost map[int]*watcher
}

func (ws *watchers) of(host int) *watcher {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byHost == nil {
		ws.byHost = map[int]*watcher{}
	}
	if ws.byHost[host] == nil {
		ws.byHost[host] = &watcher{}
	}
	return ws.byHost[host]
}

// follow returns when the watch has ended. Only this goroutine changes the watcher, so it reads without the lock.
func (ws *watchers) follow(ctx context.Context, host int, etcd *clientv3.Client) {
	ctx, cancel := whileConnected(ctx, etcd)
	defer cancel()
	w := ws.of(host)
	if w.copied == nil {
		w.list(ctx, etcd)
		return
	}
	for reply := range etcd.Watch(ctx, "", clientv3.WithPrefix(), clientv3.WithRev(w.revision+1)) {
		w.take(reply)
	}
}

// whileConnected ends a watch once its member says that it is stopping. etcd would otherwise wait
// seven seconds for it, at every stop.
func whileConnected(ctx context.Context, etcd *clientv3.Client) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		etcd.ActiveConnection().WaitForStateChange(ctx, connectivity.Ready)
		cancel()
	}()
	return ctx, cancel
}

func (w *watcher) list(ctx context.Context, etcd *clientv3.Client) {
	ctx, cancel := context.WithTimeout(ctx, electionTime)
	defer cancel()
	reply, err := etcd.Get(ctx, "", clientv3.WithPrefix())
	if err != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.copied, w.revision = keyspaceOf(reply.Kvs), reply.Header.Revision
}

func (w *watcher) take(reply clientv3.WatchResponse) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if reply.CompactRevision != 0 {
		w.copied = nil
		return
	}
	for _, e := range reply.Events {
		// Every revision changes some key, and one transaction may change several.
		follows := e.Kv.ModRevision == w.revision || e.Kv.ModRevision == w.revision+1
		if !follows && w.leap == "" {
			w.leap = fmt.Sprintf("it went from revision %d to %d", w.revision, e.Kv.ModRevision)
		}
		w.revision = e.Kv.ModRevision
		w.copied[string(e.Kv.Key)] = e.Kv
		if e.Type == mvccpb.DELETE {
			delete(w.copied, string(e.Kv.Key))
		}
	}
}

// flaw says how the watcher has missed events, or nothing if it has seen all that led to these keys.
func (w *watcher) flaw(all keyspace) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	isSame := maps.EqualFunc(w.copied, all, func(a, b *mvccpb.KeyValue) bool { return a.ModRevision == b.ModRevision })
	if w.leap == "" && !isSame {
		return fmt.Sprintf("its %d keys, as of revision %d, are not the cluster's %d", len(w.copied), w.revision, len(all))
	}
	return w.leap
}

// checkWatches reads the keys anew at each look, since a write that has timed out may still take effect.
func (j *clusterJudge) checkWatches() {
	for _, k := range j.hosts.listed() {
		var flaw string
		hasCaughtUp := holdsWithin(outageLimit, func() bool {
			_, all := j.readKeys(k)
			flaw = j.client.watchers.of(k).flaw(all)
			return flaw == ""
		})
		if !hasCaughtUp {
			j.evidence.complain("the watch on host %d has missed events, and was not told: %s", k, flaw)
			return
		}
	}
}
