package state

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"etcdwiz/internal/facts"
)

// holderName is apart from the lock's own file, which Windows lets nobody else read.
const holderName = "lock.holder"

// Lock is the right to change the cluster from this folder. It ends with the process, however that ends.
type Lock struct {
	// Laptop is the same for every run from this folder, and differs for a copy of it. It is 32 hex digits.
	Laptop string

	file *flock.Flock
}

// Lock takes the folder's lock without waiting.
func (f *Folder) Lock() (*Lock, error) {
	if err := f.create(); err != nil {
		return nil, err
	}
	lock := &Lock{file: flock.New(f.Path("lock"))}
	taken, err := lock.file.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", f.dir, err)
	}
	if !taken {
		return nil, fmt.Errorf("another etcdwiz (%s) is changing this cluster and holds the lock in %s; wait for it to finish, or stop it, and run again",
			cmp.Or(facts.Printable(f.readText(holderName)), "just started"), f.dir)
	}
	holder := fmt.Sprintf("%s, process %d, since %s\n", Operator(), os.Getpid(), time.Now().Format("2006-01-02 15:04:05 MST"))
	if err = os.WriteFile(f.Path(holderName), []byte(holder), 0o600); err == nil {
		lock.Laptop, err = f.laptop()
	}
	if err != nil {
		lock.Release()
		return nil, fmt.Errorf("cannot lock %s: %w", f.dir, err)
	}
	return lock, nil
}

// Release gives the lock up. A second call does nothing.
func (l *Lock) Release() {
	if l.file.Locked() {
		_ = os.Remove(filepath.Join(filepath.Dir(l.file.Path()), holderName))
		_ = l.file.Unlock()
	}
}

func (f *Folder) laptop() (string, error) {
	if err := writeIfAbsent(f.Path("id"), rand.Text()+"\n"); err != nil {
		return "", err
	}
	id, err := os.ReadFile(f.Path("id"))
	if err != nil {
		return "", err
	}
	dir, err := filepath.EvalSymlinks(f.dir)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(fmt.Appendf(id, "\x00%s\x00%s", hostname(), dir))
	return hex.EncodeToString(sum[:16]), nil
}

// Operator names who is running etcdwiz, as user@host.
func Operator() string {
	name := "unknown"
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	return name + "@" + hostname()
}

func hostname() string {
	name, _ := os.Hostname()
	return cmp.Or(name, "unknown")
}
