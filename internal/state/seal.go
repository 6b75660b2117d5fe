package state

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

// Seal encrypts the export with age: to the recipients if there are any, and else with the
// passphrase. A recipient is an age or SSH public key, or a file of them.
func (x *Export) Seal(passphrase string, recipients []string) ([]byte, error) {
	var readers []age.Recipient
	for _, text := range recipients {
		found, err := parseRecipients(text)
		if err != nil {
			return nil, err
		}
		readers = append(readers, found...)
	}
	if len(readers) == 0 {
		reader, err := age.NewScryptRecipient(passphrase)
		if err != nil {
			return nil, err
		}
		readers = append(readers, reader)
	}
	packed, err := x.pack()
	if err != nil {
		return nil, err
	}
	encrypted, err := age.EncryptReader(bytes.NewReader(packed), readers...)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(encrypted)
}

// parseRecipients never quotes a key in its errors, which may be a private one given by mistake.
func parseRecipients(text string) ([]age.Recipient, error) {
	source := "a recipient"
	if data, err := readText(text); err == nil {
		source, text = text, string(data)
	}
	var recipients []age.Recipient
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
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

// Keys open an export. A passphrase is asked for only if it is needed.
type Keys struct {
	// Identities are files that hold age or SSH private keys.
	Identities    []string
	Passphrase    func() (string, error)
	KeyPassphrase func(path string) (string, error)
}

// Unseal decrypts and checks an export, which may be in age's ASCII armor.
func Unseal(r io.Reader, keys Keys) (*Export, error) {
	passphrase := &askedIdentity{ask: keys.Passphrase}
	identities := []age.Identity{passphrase}
	for _, path := range keys.Identities {
		found, err := keys.read(path)
		if err != nil {
			return nil, fmt.Errorf("the identity %s is no age or SSH private key that can be read: %w", path, err)
		}
		identities = append(identities, found...)
	}
	buffered := bufio.NewReader(transform.NewReader(io.LimitReader(r, 2*mostBytes), unicode.BOMOverride(transform.Nop)))
	r = buffered
	if start, _ := buffered.Peek(100); bytes.HasPrefix(bytes.TrimSpace(start), []byte(armor.Header)) {
		r = armor.NewReader(buffered)
	}
	plain, err := age.Decrypt(r, identities...)
	_, unmatched := errors.AsType[*age.NoIdentityMatchError](err)
	switch {
	case passphrase.err != nil:
		return nil, passphrase.err
	case unmatched && passphrase.asked:
		return nil, errors.New("the passphrase is wrong")
	case unmatched:
		return nil, errors.New("it is encrypted to a public key; give the matching private key with --identity")
	case err != nil:
		return nil, fmt.Errorf("age cannot open it: %w", err)
	}
	return unpack(plain)
}

func (k Keys) read(path string) ([]age.Identity, error) {
	data, err := readText(path)
	if err != nil {
		return nil, err
	}
	if !bytes.Contains(data, []byte("PRIVATE KEY-----")) {
		return age.ParseIdentities(bytes.NewReader(data))
	}
	identity, err := agessh.ParseIdentity(data)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && locked.PublicKey != nil {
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
	if passphrase, a.err = a.ask(); a.err != nil {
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
