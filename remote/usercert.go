package remote

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// certify puts each certificate before the key that it is for, and says which it left out. As in ssh,
// they are those that CertificateFile names, and KEY-cert.pub beside a key file.
func certify(list []identity, c *config, keyFiles []string) (_ []identity, skipped []string) {
	paths := slices.Clone(c.certificateFiles)
	for _, file := range keyFiles {
		if path := strings.TrimSuffix(file, ".pub") + "-cert.pub"; !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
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
