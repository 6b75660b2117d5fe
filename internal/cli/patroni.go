package cli

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/settings"
)

// printPatroni prints the etcd3 section for a present Patroni or, if the one in PATH is older, for that.
func (a *app) printPatroni(ctx context.Context, access engine.Access) error {
	write := access.Patroni
	if access.Auth && isOlderPatroni(patroniVersion(ctx)) {
		write = access.OlderPatroni
	}
	section, err := write()
	if err != nil {
		return err
	}
	if access.Auth {
		printf(a.stderr, "Note: %s\n", engine.OlderPatroniNote)
	}
	fmt.Fprint(a.stdout, section)
	return nil
}

// patroniVersion is zero if this machine has no Patroni.
func patroniVersion(ctx context.Context) settings.Version {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	said, _ := exec.CommandContext(ctx, "patroni", "--version").Output()
	version, _ := settings.ParseVersion(strings.TrimPrefix(strings.TrimSpace(string(said)), "patroni "))
	return version
}

// isOlderPatroni reports whether a release asks for etcd's member list before it logs in.
func isOlderPatroni(v settings.Version) bool {
	firstMended := settings.Version{Major: 3, Minor: 3, Patch: 9}
	switch v.Series() {
	case "4.0":
		firstMended = settings.Version{Major: 4, Minor: 0, Patch: 8}
	case "4.1":
		firstMended = settings.Version{Major: 4, Minor: 1, Patch: 1}
	}
	return !v.IsZero() && v.Compare(firstMended) < 0
}
