package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"

	"etcdwiz/internal/lists"
)

var (
	errWrongPassphrase = errors.New("the passphrase is wrong")
	errNoPassphrase    = errors.New("it needs a passphrase, so add it to the agent or set ETCDWIZ_KEY_PASSPHRASE")
)

// identity is a key that can be offered to a server.
type identity struct {
	name    string        // its file, or its fingerprint in the agent
	public  ssh.PublicKey // nil for an encrypted PEM file with no .pub beside it
	signer  ssh.Signer    // nil while it is encrypted
	inAgent bool          // the agent signs, and may first ask the operator
	pem     []byte
	rank    int

	cert     *ssh.Certificate // offered in place of public, if set
	certName string
}

// Keys are offered in this order. Each wrong one costs a round trip and one of the server's few tries.
const (
	rankNamed = iota
	rankWorkedBefore
	rankConfigured
	rankDefault
	rankAgent  = rankDefault + 10 // leaves room for the order of defaultKeys
	rankLocked = rankAgent + 1
)

// keyring finds the operator's keys, and decrypts each at most once.
type keyring struct {
	passphrases *vault
	useAgent    bool
	agents      agents

	unlockTurn *semaphore.Weighted
	unlocked   map[string]ssh.Signer // by file; guarded by unlockTurn

	mu     sync.Mutex
	worked map[string]bool // by identity name
}

func newKeyring(passphrases *vault, useAgent bool) *keyring {
	return &keyring{passphrases: passphrases, useAgent: useAgent, unlockTurn: semaphore.NewWeighted(1),
		agents: agents{conns: map[string]*agentConn{}}, unlocked: map[string]ssh.Signer{}, worked: map[string]bool{}}
}

// identities lists the keys for a hop, the likeliest first, and what was wrong with the files it left out.
func (k *keyring) identities(c *config) (list []identity, skipped []string, err error) {
	var inAgent []ssh.Signer
	if k.useAgent {
		if inAgent, err = k.agents.keys(c.identityAgent); err != nil {
			skipped = append(skipped, err.Error())
		}
	}
	has := func(key ssh.PublicKey) bool {
		return slices.ContainsFunc(list, func(id identity) bool { return sameKey(id.public, key) })
	}
	files := c.identityFiles
	if c.key != "" {
		files = append([]string{c.key}, lists.Where(files, func(f string) bool { return f != c.key })...)
	}
	for _, path := range files {
		id, err := readIdentity(path, inAgent)
		switch {
		case err != nil && path == c.key:
			return nil, nil, &Error{AuthFailed, c.name, fmt.Errorf("the key %s cannot be used: %w", path, err), "Name a private key file."}
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			skipped = append(skipped, fmt.Sprintf("%s cannot be used (%v)", path, err))
		case !has(id.public):
			id.rank = rankFile(id, c)
			list = append(list, id)
		}
	}
	for _, signer := range inAgent {
		if key := signer.PublicKey(); !c.identitiesOnly && !has(key) {
			list = append(list, identity{name: "agent key " + ssh.FingerprintSHA256(key), public: key, signer: signer, inAgent: true, rank: rankAgent})
		}
	}
	list, unusable := certify(list, c, files)
	skipped = append(skipped, unusable...)
	k.mu.Lock()
	defer k.mu.Unlock()
	for i, id := range list {
		if k.worked[id.name] {
			list[i].rank = min(id.rank, rankWorkedBefore)
		}
	}
	slices.SortStableFunc(list, func(a, b identity) int { return cmp.Compare(a.rank, b.rank) })
	return list, skipped, nil
}

func rankFile(id identity, c *config) int {
	place := slices.Index(defaultKeys, filepath.Base(id.name))
	switch {
	case id.name == c.key:
		return rankNamed
	case place < 0 || len(c.identityFiles) == 1:
		return rankConfigured
	case id.signer == nil:
		return rankLocked
	default:
		return rankDefault + place
	}
}

// readIdentity reads a key file. If it cannot sign as it is, the agent's copy stands in for it.
func readIdentity(path string, inAgent []ssh.Signer) (identity, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return identity{}, err
	}
	signer, err := ssh.ParsePrivateKey(pem)
	if err == nil {
		return identity{name: path, public: signer.PublicKey(), signer: signer}, nil
	}
	id := identity{name: path, pem: pem}
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		id.public, err = locked.PublicKey, nil
	}
	if id.public == nil {
		line, _ := os.ReadFile(strings.TrimSuffix(path, ".pub") + ".pub")
		id.public, _, _, _, _ = ssh.ParseAuthorizedKey(line)
	}
	for _, signer := range inAgent {
		if sameKey(signer.PublicKey(), id.public) {
			id.signer, id.inAgent = signer, true
			return id, nil
		}
	}
	return id, err
}

func sameKey(a, b ssh.PublicKey) bool {
	return a != nil && b != nil && bytes.Equal(a.Marshal(), b.Marshal())
}

// unlock decrypts a key file, asking for its passphrase if no known one fits.
func (k *keyring) unlock(ctx context.Context, id identity, host string) (signer ssh.Signer, err error) {
	if err := k.unlockTurn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer k.unlockTurn.Release(1)
	if signer := k.unlocked[id.name]; signer != nil {
		return signer, nil
	}
	guess := k.passphrases.guesser(id.name, host, "Passphrase for the key "+id.name)
	defer func() { guess.finish(err == nil) }()
	for {
		passphrase, err := guess.next(ctx)
		switch {
		case errors.Is(err, errNoAnswer) && len(guess.tried) > 0:
			return nil, errWrongPassphrase
		case errors.Is(err, errNoAnswer):
			return nil, errNoPassphrase
		case err != nil:
			return nil, err
		case passphrase == "":
			continue
		}
		signer, err := ssh.ParsePrivateKeyWithPassphrase(id.pem, []byte(passphrase))
		if err == nil {
			k.unlocked[id.name] = signer
		}
		if !errors.Is(err, x509.IncorrectPasswordError) {
			return signer, err
		}
	}
}

// remember moves a key that a server accepted to the front for other hosts.
func (k *keyring) remember(name string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.worked[name] = true
}

// certify puts each certificate before the key that it is for, and says which it left out. As in ssh,
// they are those that CertificateFile names, and KEY-cert.pub beside a key file.
func certify(list []identity, c *config, keyFiles []string) (_ []identity, skipped []string) {
	paths := slices.Clone(c.certificateFiles)
	for _, file := range keyFiles {
		paths = lists.AppendNew(paths, strings.TrimSuffix(file, ".pub")+"-cert.pub")
	}
	for _, path := range paths {
		line, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		key, _, _, _, _ := ssh.ParseAuthorizedKey(line)
		cert, ok := key.(*ssh.Certificate)
		if !ok {
			skipped = append(skipped, path+" is not a certificate")
			continue
		}
		i := slices.IndexFunc(list, func(id identity) bool { return id.cert == nil && sameKey(id.public, cert.Key) })
		if i < 0 {
			skipped = append(skipped, "there is no key for "+path)
			continue
		}
		id := list[i]
		id.cert, id.certName = cert, path
		if cert.ValidBefore < uint64(time.Now().Unix()) { // still offered, since the host's clock decides
			id.certName += fmt.Sprintf(" (expired %s)", time.Unix(int64(cert.ValidBefore), 0).UTC().Format(time.RFC3339))
		}
		if slices.Contains(c.certificateFiles, path) {
			id.rank = min(id.rank, rankConfigured)
		}
		list = slices.Insert(list, i, id)
	}
	return list, skipped
}
