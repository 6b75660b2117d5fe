package snapshot

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// Scratch is a private folder for a cluster's plain data, for as long as one command needs that.
type Scratch struct {
	Dir  string
	lock *flock.Flock
}

const lockEnding = ".lock"

// NewScratch makes one under parent. It first removes any that a killed run has left there.
func NewScratch(parent string) (*Scratch, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		name, isLock := strings.CutSuffix(entry.Name(), lockEnding)
		if !isLock {
			continue
		}
		left := scratchAt(filepath.Join(parent, name))
		if isUnused, _ := left.lock.TryLock(); isUnused {
			left.Remove()
		}
	}
	s := scratchAt(filepath.Join(parent, rand.Text()))
	if err := s.lock.Lock(); err != nil {
		return nil, err
	}
	if err := os.Mkdir(s.Dir, 0o700); err != nil {
		s.Remove()
		return nil, err
	}
	return s, nil
}

func scratchAt(dir string) *Scratch { return &Scratch{Dir: dir, lock: flock.New(dir + lockEnding)} }

// Remove deletes the folder. If it cannot, the next NewScratch tries again.
func (s *Scratch) Remove() {
	err := os.RemoveAll(s.Dir)
	_ = s.lock.Unlock()
	if err == nil {
		_ = os.Remove(s.lock.Path())
	}
}
