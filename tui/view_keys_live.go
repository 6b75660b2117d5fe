package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
)

const (
	changesKept = 8
	// changesEvery is the time between two drawings of a folder that keeps changing.
	changesEvery = 250 * time.Millisecond
)

// liveChanges are the latest writes under a folder, oldest first.
type liveChanges struct {
	latest []facts.KeyChange
	count  int
}

// followChanges runs in the background until ctx ends. It hands changes to the screen a few times a second.
func (b *keysView) followChanges(ctx context.Context, post func(func()), reader engine.KeyReader, prefix string, after int64) {
	var mu sync.Mutex
	var waiting []facts.KeyChange
	handOver := func() {
		mu.Lock()
		changes := waiting
		waiting = nil
		mu.Unlock()
		post(func() {
			for _, change := range changes {
				b.takeChange(change)
			}
		})
	}
	err := reader.WatchKeys(ctx, prefix, after, func(change facts.KeyChange) {
		mu.Lock()
		defer mu.Unlock()
		waiting = append(waiting, change)
		if len(waiting) == 1 {
			time.AfterFunc(changesEvery, handOver)
		}
	})
	post(func() { b.err = fmt.Errorf("Changes no longer show: %w. Press r to read again.", err) })
}

// takeChange lists a change, and brings the page up to date with it.
func (b *keysView) takeChange(change facts.KeyChange) {
	b.live.count++
	b.live.latest = append(lists.Last(b.live.latest, changesKept-1), change)
	key := change.Key
	if folder := facts.FolderOf(key.Name, b.query.Prefix); folder != "" {
		key = facts.Key{Name: folder, IsFolder: true}
		b.countChange(folder, change)
	}
	isOnPage := key.Name >= b.query.From && (b.page.Next == "" || key.Name < b.page.Next)
	if !isOnPage || !b.query.Matches(key.Name) {
		return
	}
	i, isListed := slices.BinarySearchFunc(b.page.Keys, key.Name, func(k facts.Key, name string) int { return strings.Compare(k.Name, name) })
	switch {
	case change.IsDeletion && isListed && !key.IsFolder:
		b.page.Keys = slices.Delete(b.page.Keys, i, i+1)
		if i < b.at {
			b.at--
		}
	case change.IsDeletion:
		// The folder may hold other keys.
	case isListed:
		b.page.Keys[i] = key
	default:
		// A folder that the page lacked had no keys.
		b.counts[key.Name] = 0
		b.insert(i, key)
	}
	b.at = max(0, min(b.at, len(b.page.Keys)-1))
}

func (b *keysView) countChange(folder string, change facts.KeyChange) {
	if change.IsDeletion {
		b.added[folder]--
	} else if change.Version == 1 {
		b.added[folder]++
	}
}

// insert keeps the selection on its key, and the page at its size.
func (b *keysView) insert(i int, key facts.Key) {
	if i <= b.at && len(b.page.Keys) > 0 {
		b.at++
	}
	b.page.Keys = slices.Insert(b.page.Keys, i, key)
	if len(b.page.Keys) > keysPerPage {
		b.page.Keys, b.page.Next = b.page.Keys[:keysPerPage], b.page.Keys[keysPerPage].Name
	}
}

// lines shows so many of the changes, newest first.
func (l liveChanges) lines(most, width int) []string {
	if l.count == 0 {
		return nil
	}
	lines := []string{"  " + faint(fmt.Sprintf("LIVE CHANGES (%d so far)", l.count))}
	for _, change := range slices.Backward(lists.Last(l.latest, most)) {
		verb := "put   "
		if change.IsDeletion {
			verb = "delete"
		}
		lines = append(lines, "  "+faint(change.At.Local().Format(time.TimeOnly))+"  "+verb+"  "+elide(facts.ShownKey(change.Name), width-20))
	}
	return lines
}
