package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	"etcdwiz/internal/lists"
)

var (
	plainAlgorithms = []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}
	// certAlgorithms are in the same order.
	certAlgorithms = []string{
		ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
	}
)

// knownHost is what the known_hosts files say about one hop.
type knownHost struct {
	config      *config
	address     string // what it is filed under: the configured name, never a tunnel's end
	db          *knownhosts.HostKeyDB
	keys        []ssh.PublicKey
	authorities []ssh.PublicKey // from @cert-authority lines
	portless    *knownHost      // as in ssh, the entries for port 22 can vouch for a port that has none
}

// loadKnownHost reads the files, and asks KnownHostsCommand. offered is nil until the host has shown its key.
func loadKnownHost(ctx context.Context, c *config, offered ssh.PublicKey) (*knownHost, error) {
	files := slices.DeleteFunc(slices.Concat(c.knownHosts, c.globalKnownHosts), func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
	if c.knownHostsCommand != "" {
		printed, err := askKnownHostsCommand(ctx, c, offered)
		if err != nil {
			return nil, &Error{UnknownHostKey, c.name, fmt.Errorf("its KnownHostsCommand failed: %w", err), "Check that command in ~/.ssh/config."}
		}
		defer os.Remove(printed)
		files = append(files, printed)
	}
	db, err := knownhosts.NewDB(files...)
	if err != nil {
		return nil, &Error{UnknownHostKey, c.name, fmt.Errorf("the known host keys cannot be read: %w", err), "Repair that file."}
	}
	k := lookUp(c, db, c.filedUnder())
	if c.hostKeyAlias == "" && c.port != 22 && len(k.keys)+len(k.authorities) == 0 {
		k.portless = lookUp(c, db, net.JoinHostPort(c.hostname, "22"))
	}
	return k, nil
}

// filedUnder is the host's address in known_hosts.
func (c *config) filedUnder() string {
	if c.hostKeyAlias != "" {
		return net.JoinHostPort(c.hostKeyAlias, "22")
	}
	return c.address()
}

func lookUp(c *config, db *knownhosts.HostKeyDB, address string) *knownHost {
	k := &knownHost{config: c, address: address, db: db}
	for _, key := range db.HostKeys(address) {
		if key.Cert {
			k.authorities = append(k.authorities, key.PublicKey)
		} else {
			k.keys = append(k.keys, key.PublicKey)
		}
	}
	return k
}

// proof is what the host is judged by: its certificate or, if an unknown CA signed that, the plain key in it.
func (k *knownHost) proof(key ssh.PublicKey) ssh.PublicKey {
	cert, ok := key.(*ssh.Certificate)
	if !ok {
		return key
	}
	_, revoked := errors.AsType[*xknownhosts.RevokedError](k.verify(cert.SignatureKey))
	if revoked || slices.ContainsFunc(cmp.Or(k.portless, k).authorities, func(ca ssh.PublicKey) bool { return sameKey(ca, cert.SignatureKey) }) {
		return cert
	}
	return cert.Key
}

func (k *knownHost) verify(key ssh.PublicKey) error {
	return k.db.HostKeyCallback()(k.address, &net.TCPAddr{IP: net.IPv4zero}, key)
}

// algorithms puts the stored kinds of key first. Otherwise a host with several keys would seem to have changed.
func (k *knownHost) algorithms() []string {
	k = cmp.Or(k.portless, k)
	var list []string
	if len(k.authorities) > 0 {
		list = slices.Clone(certAlgorithms)
	}
	// Of several stored keys, the host must show the one that it would show to ssh, for that may be revoked.
	stored := k.db.HostKeyAlgorithms(k.address)
	storedByPreference := lists.Where(plainAlgorithms, func(a string) bool { return slices.Contains(stored, a) })
	for _, algorithm := range slices.Concat(storedByPreference, stored, plainAlgorithms) {
		// So may the key's certificate be.
		if i := slices.Index(plainAlgorithms, algorithm); i >= 0 && k.config.revokedHostKeys != "" {
			list = lists.AppendNew(list, certAlgorithms[i])
		}
		list = lists.AppendNew(list, algorithm)
	}
	return list
}

// check reports whether key is on record. A key that contradicts the record is an error.
func (k *knownHost) check(key ssh.PublicKey) (bool, error) {
	if _, cert := key.(*ssh.Certificate); k.portless != nil && (cert || k.portless.verify(key) == nil) {
		return k.portless.check(key)
	}
	err := k.verify(key)
	var mismatch *xknownhosts.KeyError
	switch {
	case err == nil:
		return true, nil
	case !errors.As(err, &mismatch):
		return false, &Error{ChangedHostKey, k.config.name, fmt.Errorf("its host key %s is not valid: %w", describeKey(key), err),
			"Ask whoever runs the host for a new key or certificate."}
	case len(k.keys) == 0:
		return false, nil
	}
	stored := mismatch.Want[0]
	if !slices.Contains(slices.Concat(k.config.knownHosts, k.config.globalKnownHosts), stored.Filename) {
		return false, &Error{ChangedHostKey, k.config.name,
			fmt.Errorf("its host key has changed: it offers %s, but KnownHostsCommand gives %s", describeKey(key), describeKey(stored.Key)),
			"Someone may be intercepting the connection. If the host was reinstalled, update the keys that the command reads."}
	}
	return false, &Error{ChangedHostKey, k.config.name,
		fmt.Errorf("its host key has changed: it offers %s, but line %d of %s has %s",
			describeKey(key), stored.Line, stored.Filename, describeKey(stored.Key)),
		fmt.Sprintf("Someone may be intercepting the connection. If the host was reinstalled, run `%s` and try again.",
			shellescape.QuoteCommand([]string{"ssh-keygen", "-R", knownhosts.Normalize(k.address), "-f", stored.Filename}))}
}

// record appends key to the operator's first known_hosts file.
func (k *knownHost) record(key ssh.PublicKey) error {
	if len(k.config.knownHosts) == 0 {
		return nil
	}
	path, name := k.config.knownHosts[0], knownhosts.Normalize(k.address)
	if k.config.hashKnownHosts {
		name = xknownhosts.HashHostname(name)
	}
	line := name + " " + string(ssh.MarshalAuthorizedKey(key))
	old, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	if len(old) > 0 && old[len(old)-1] != '\n' {
		line = "\n" + line
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(line)
	return errors.Join(err, f.Close())
}

// checkOffered reports whether the key that the host shows is on record, and returns what the host is judged by.
func (k *knownHost) checkOffered(ctx context.Context, offered ssh.PublicKey) (proof ssh.PublicKey, known bool, err error) {
	if err := checkNotRevoked(ctx, k.config, offered); err != nil {
		return nil, false, err
	}
	if k.config.knownHostsCommand != "" {
		// The command's answer may depend on the key.
		if k, err = loadKnownHost(ctx, k.config, offered); err != nil {
			return nil, false, err
		}
	}
	proof = k.proof(offered)
	known, err = k.check(proof)
	return proof, known, err
}

// trust records a key that is not on record, after the operator's yes.
func (d *Dialer) trust(ctx context.Context, c *config, key ssh.PublicKey) error {
	if err := d.hostKeyTurn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer d.hostKeyTurn.Release(1)
	// Another connection may have recorded a key for this host in the meantime.
	k, err := loadKnownHost(ctx, c, key)
	if err != nil {
		return err
	}
	if known, err := k.check(key); known || err != nil {
		return err
	}
	if err := d.consent(ctx, c, key); err != nil {
		return err
	}
	if err := k.record(key); err != nil {
		return &Error{UnknownHostKey, c.name, fmt.Errorf("its host key cannot be recorded: %w", err), "Make that file writable."}
	}
	return nil
}

// consent asks about a new key, unless the operator has said yes in ~/.ssh/config.
func (d *Dialer) consent(ctx context.Context, c *config, key ssh.PublicKey) error {
	if c.acceptNew {
		return nil
	}
	answer, err := d.prompter.ask(ctx, Question{Kind: HostKey, Host: c.name,
		Text: fmt.Sprintf("%s is not a known host. Its key is %s. Trust it?", c.name, describeKey(key))})
	switch {
	case errors.Is(err, errNoAnswer):
		return &Error{UnknownHostKey, c.name, fmt.Errorf("its host key %s is not known", describeKey(key)),
			"Connect once with ssh, or run this in a terminal, to check and accept the key. For unattended runs, set StrictHostKeyChecking accept-new in ~/.ssh/config."}
	case err != nil:
		return &Error{UnknownHostKey, c.name, fmt.Errorf("its host key was not accepted: %w", err), ""}
	case !strings.EqualFold(strings.TrimSpace(answer), "yes"):
		return &Error{UnknownHostKey, c.name, fmt.Errorf("its host key %s was not accepted", describeKey(key)),
			"Compare it with the output of `ssh-keygen -l` on the host's own key, then try again."}
	}
	return nil
}

func describeKey(key ssh.PublicKey) string {
	return key.Type() + " " + ssh.FingerprintSHA256(key)
}
