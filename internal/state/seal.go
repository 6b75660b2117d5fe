package state

import (
	"bufio"
	"bytes"
	"io"

	"etcdwiz/internal/sealing"

	"filippo.io/age"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Seal encrypts the export with age: to the recipients if there are any, and else with the
// passphrase. A recipient is an age or SSH public key, or a file of them.
func (x *Export) Seal(passphrase string, recipients []string) ([]byte, error) {
	readers, err := sealing.Recipients(recipients)
	if err != nil {
		return nil, err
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

// Unseal decrypts and checks an export.
func Unseal(r io.Reader, keys sealing.Keys) (*Export, error) {
	plain, err := keys.Open(bufio.NewReader(transform.NewReader(io.LimitReader(r, 2*mostBytes), unicode.BOMOverride(transform.Nop))))
	if err != nil {
		return nil, err
	}
	return unpack(plain)
}
