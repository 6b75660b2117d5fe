package snapshot

import "etcdwiz/internal/shell"

// PrintWithHash is code that prints a database on a host as a snapshot. The hash comes from a second
// reading, so a file that changes meanwhile does not pass.
func PrintWithHash(database string) shell.Code {
	return shell.Format(`cat %s && for byte in $(sha256sum <%[1]s | cut -c -64 | sed 's/../0x& /g'); do printf "\\$(printf %%o $byte)"; done`, database)
}
