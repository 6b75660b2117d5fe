package remote

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// krlMagic begins a key revocation list that ssh-keygen has made.
const krlMagic = "SSHKRL\n\x00"

// checkNotRevoked obeys RevokedHostKeys. As in ssh, a file that cannot be read refuses every key.
func checkNotRevoked(ctx context.Context, c *config, key ssh.PublicKey) error {
	if c.revokedHostKeys == "" {
		return nil
	}
	revoked, err := isRevoked(ctx, c.revokedHostKeys, key)
	switch {
	case err != nil:
		return &Error{UnknownHostKey, c.name, fmt.Errorf("its host key cannot be checked against %s: %w", c.revokedHostKeys, err),
			"Repair that file, which RevokedHostKeys names in ssh's settings."}
	case revoked:
		return &Error{ChangedHostKey, c.name, fmt.Errorf("its host key %s is revoked in %s", describeKey(key), c.revokedHostKeys),
			"Someone may be using a stolen key. Ask whoever runs the host for a new key or certificate."}
	}
	return nil
}

func isRevoked(ctx context.Context, file string, key ssh.PublicKey) (bool, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return false, err
	}
	if bytes.HasPrefix(content, []byte(krlMagic)) {
		return isInKRL(ctx, file, key)
	}
	return isInList(string(content), key)
}

// isInList reads one public key a line. A certificate is revoked with its key, and with its CA.
func isInList(list string, key ssh.PublicKey) (bool, error) {
	needed := []ssh.PublicKey{plainKey(key)}
	if cert, ok := key.(*ssh.Certificate); ok {
		needed = append(needed, cert.SignatureKey)
	}
	for i, line := range strings.Split(list, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		listed, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil {
			return false, fmt.Errorf("line %d is no public key", i+1)
		}
		if slices.ContainsFunc(needed, func(k ssh.PublicKey) bool { return sameKey(k, plainKey(listed)) }) {
			return true, nil
		}
	}
	return false, nil
}

func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if cert, ok := key.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}

// isInKRL asks ssh-keygen, which comes with the ssh that named the file.
func isInKRL(ctx context.Context, krl string, key ssh.PublicKey) (bool, error) {
	keyFile, err := writeTemp(ssh.MarshalAuthorizedKey(key))
	if err != nil {
		return false, err
	}
	defer os.Remove(keyFile)
	verdict, err := runLocal(ctx, localTimeout, "ssh-keygen", "-Q", "-f", krl, keyFile)
	if bytes.HasSuffix(bytes.TrimSpace(verdict), []byte("REVOKED")) {
		return true, nil
	}
	return false, err
}
