package remote

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"etcdwiz/internal/lists"
)

// askKnownHostsCommand runs the command as ssh does, without a shell. It returns a file with what that
// printed, for the caller to remove. offered is nil until the host has shown its key.
func askKnownHostsCommand(ctx context.Context, c *config, offered ssh.PublicKey) (file string, err error) {
	words, isWhole := splitWords(c.knownHostsCommand)
	if !isWhole || len(words) == 0 {
		return "", fmt.Errorf("%q is not a command", c.knownHostsCommand)
	}
	reason, kind, fingerprint, encoded := "ORDER", "NONE", "NONE", "NONE"
	if offered != nil {
		reason, kind = "HOSTNAME", offered.Type()
		fingerprint, encoded = ssh.FingerprintSHA256(plainKey(offered)), base64.StdEncoding.EncodeToString(offered.Marshal())
	}
	tokens := strings.NewReplacer(append(c.tokens(localUser()),
		"%H", knownhosts.Normalize(c.filedUnder()), "%I", reason, "%t", kind, "%f", fingerprint, "%K", encoded)...)
	args := lists.Map(words[1:], func(word string) string { return tokens.Replace(expandVariables(word)) })
	printed, err := runLocal(ctx, localTimeout, words[0], args...)
	if err != nil {
		return "", err
	}
	return writeTemp(printed)
}

// splitWords follows ssh and not the shell: a backslash escapes only a quote, a backslash or an unquoted space,
// so a Windows path needs no doubling. isWhole is false if a quote stays open.
func splitWords(line string) (words []string, isWhole bool) {
	var word strings.Builder
	var quote byte
	inWord := false
	for i := 0; i < len(line); i++ {
		char := line[i]
		if quote == 0 && (char == ' ' || char == '\t') {
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
			continue
		}
		inWord = true
		escapes := char == '\\' && i+1 < len(line) && (strings.IndexByte(`'"\`, line[i+1]) >= 0 || quote == 0 && line[i+1] == ' ')
		switch {
		case escapes:
			i++
			word.WriteByte(line[i])
		case quote == 0 && (char == '"' || char == '\''):
			quote = char
		case char == quote:
			quote = 0
		default:
			word.WriteByte(char)
		}
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, quote == 0
}
