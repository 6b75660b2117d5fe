package observe

import (
	"context"
	_ "embed"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/lists"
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
	lists.AtOnce(seats, func(_ int, s facts.Seat) {
		if s.Source == spec.Package && s.Host.Own == nil {
			out, _ := f.Run(ctx, s.SSH, functions+findPackageScript.Call(nil))
			s.Host.Package = parseOffer(sections(out))
		}
	})
}

func parseOffer(output []section) *facts.Offer {
	const shownLines = 3
	for _, s := range output {
		rows := Lines(facts.Printable(s.body))
		if s.name == "offer" && len(rows) >= 2 {
			said := lists.Last(rows[2:], shownLines)
			return &facts.Offer{Answered: true, Manager: strings.TrimPrefix(rows[0], "none"), Has: rows[1] == "yes", Said: said}
		}
	}
	return &facts.Offer{}
}
