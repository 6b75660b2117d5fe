// Package sealing reads the keys that age encrypts to and decrypts with, for state exports and for backups.
package sealing

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Recipients reads age or SSH public keys, or files of them.
func Recipients(texts []string) ([]age.Recipient, error) {
	var all []age.Recipient
	for _, text := range texts {
		found, err := parseRecipients(text)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// parseRecipients never quotes a key in its errors, which may be a private one given by mistake.
func parseRecipients(text string) ([]age.Recipient, error) {
	source := "a recipient"
	if data, err := readText(text); err == nil {
		source, text = text, string(data)
	}
	var recipients []age.Recipient
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if recipient, err := agessh.ParseRecipient(line); err == nil {
			recipients = append(recipients, recipient)
		} else if found, err := age.ParseRecipients(strings.NewReader(line)); err == nil {
			recipients = append(recipients, found...)
		} else {
			recipients = nil
			break
		}
	}
	if len(recipients) == 0 {
		return nil, fmt.Errorf("%s is neither a public key (age1..., ssh-ed25519 or ssh-rsa) nor a readable file of such keys", source)
	}
	return recipients, nil
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(transform.NewReader(io.LimitReader(file, 1<<20), unicode.BOMOverride(transform.Nop)))
}

// Keys open what age has encrypted. A passphrase is asked for only if it is needed.
type Keys struct {
	// Identities are files that hold age or SSH private keys.
	Identities    []string
	Passphrase    func() (string, error)
	KeyPassphrase func(path string) (string, error)
}

// startsWith looks past any white space.
func startsWith(r *bufio.Reader, header string) bool {
	start, _ := r.Peek(100)
	return bytes.HasPrefix(bytes.TrimSpace(start), []byte(header))
}

// IsSealed reports whether age has encrypted what r is about to give.
func IsSealed(r *bufio.Reader) bool {
	return startsWith(r, "age-encryption.org/") || startsWith(r, armor.Header)
}

// Open decrypts, also from age's ASCII armor. Damage shows as an error of the reader.
func (k Keys) Open(sealed *bufio.Reader) (io.Reader, error) {
	passphrase := &askedIdentity{ask: k.Passphrase}
	var identities []age.Identity
	if k.Passphrase != nil {
		identities = append(identities, passphrase)
	}
	for _, path := range k.Identities {
		found, err := k.read(path)
		if err != nil {
			return nil, fmt.Errorf("the identity %s is no age or SSH private key that can be read: %w", path, err)
		}
		identities = append(identities, found...)
	}
	if len(identities) == 0 {
		return nil, errNoKey
	}
	var r io.Reader = sealed
	if startsWith(sealed, armor.Header) {
		r = armor.NewReader(sealed)
	}
	plain, err := age.Decrypt(r, identities...)
	_, unmatched := errors.AsType[*age.NoIdentityMatchError](err)
	switch {
	case passphrase.err != nil:
		return nil, passphrase.err
	case unmatched && passphrase.asked:
		return nil, errors.New("the passphrase is wrong")
	case unmatched && len(k.Identities) > 0:
		return nil, errors.New("it is encrypted to another key; give the matching private key with --identity")
	case unmatched:
		return nil, errNoKey
	case err != nil:
		return nil, fmt.Errorf("age cannot open it: %w", err)
	}
	return plain, nil
}

var errNoKey = errors.New("it is encrypted to a public key; give the matching private key with --identity")

func (k Keys) read(path string) ([]age.Identity, error) {
	data, err := readText(path)
	if err != nil {
		return nil, err
	}
	if !bytes.Contains(data, []byte("PRIVATE KEY-----")) {
		return age.ParseIdentities(bytes.NewReader(data))
	}
	identity, err := agessh.ParseIdentity(data)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && locked.PublicKey != nil && k.KeyPassphrase != nil {
		identity, err = agessh.NewEncryptedSSHIdentity(locked.PublicKey, data, func() ([]byte, error) {
			typed, err := k.KeyPassphrase(path)
			return []byte(typed), err
		})
	}
	return []age.Identity{identity}, err
}

// askedIdentity is a passphrase that is asked for when a file turns out to have one.
type askedIdentity struct {
	ask   func() (string, error)
	asked bool
	err   error
}

// mostWork keeps scrypt within 1 GiB of memory. age itself writes 18.
const mostWork = 20

func (a *askedIdentity) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	if len(stanzas) != 1 || stanzas[0].Type != "scrypt" {
		return nil, age.ErrIncorrectIdentity
	}
	var passphrase string
	passphrase, a.err = a.ask()
	if a.err != nil {
		return nil, a.err
	}
	a.asked = true
	identity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return nil, age.ErrIncorrectIdentity
	}
	identity.SetMaxWorkFactor(mostWork)
	return identity.Unwrap(stanzas)
}
