package observe

import (
	"context"
	_ "embed"
	"strings"
	"sync"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
)

// packageDeadline allows for fetching a distribution's package lists.
const packageDeadline = 2 * time.Minute

//go:embed scripts/find_package.sh
var findPackageScript shell.File

// Packages asks each host that has yet to install etcd as a package whether it can.
func Packages(ctx context.Context, f *fleet.Fleet, seats []facts.Seat) {
	ctx, cancel := context.WithTimeout(ctx, packageDeadline)
	defer cancel()
	var wg sync.WaitGroup
	for _, s := range seats {
		if s.Source == spec.Package && s.Host.Own == nil {
			wg.Go(func() {
				out, _ := f.Run(ctx, s.SSH, functions+findPackageScript.Call(nil))
				s.Host.Package = parseOffer(sections(out))
			})
		}
	}
	wg.Wait()
}

func parseOffer(output []section) *facts.Offer {
	const shownLines = 3
	for _, s := range output {
		if rows := lines(facts.Printable(s.body)); s.name == "offer" && len(rows) >= 2 {
			said := rows[2:]
			return &facts.Offer{Answered: true, Manager: strings.TrimPrefix(rows[0], "none"), Has: rows[1] == "yes", Said: said[max(0, len(said)-shownLines):]}
		}
	}
	return &facts.Offer{}
}
