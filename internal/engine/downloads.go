package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/event"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/release"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// download is one archive of a release or a mirror.
type download struct {
	source  spec.Source
	version settings.Version
	arch    string
}

// downloads lists the archives that the hosts need, each once.
func downloads(seats []facts.Seat) (list []download) {
	for _, s := range seats {
		d := download{s.Source, render.Version(s.Member), s.Host.Arch}
		if s.Source.IsDownload() && !slices.Contains(list, d) {
			list = append(list, d)
		}
	}
	return list
}

// download brings the plan's archives into the cache and verifies them, so that no host is changed
// for the sake of one that cannot be had. If that fails, there is no plan.
func (p *pass) download(ctx context.Context) {
	for _, d := range downloads(toInstall(*p.world, p.rules, p.preview.Plan)) {
		if _, err := p.engine.releases.Get(ctx, d.source, d.version, d.arch, p.reportDownload(d)); err != nil {
			p.preview.Findings = append(explainDownload(err), p.preview.Findings...)
			p.preview.Plan = plan.Plan{}
			return
		}
	}
}

// reportDownload passes on the start, each further megabyte, and the end.
func (p *pass) reportDownload(d download) func(done, total int64) {
	var next int64
	return func(done, total int64) {
		if p.Events != nil && (done >= next || done == total) {
			next = done + 1e6
			p.Events(event.Event{Kind: event.Downloading, At: time.Now(), Text: fmt.Sprintf("etcd %s for %s", d.version, d.arch), Sent: done, Total: total})
		}
	}
}

func explainDownload(err error) facts.Findings {
	cause, advice := err.Error(), "mend that, then try again"
	if failure, ok := errors.AsType[*release.Failure](err); ok {
		cause, advice = failure.Cause.Error(), failure.Advice
	}
	return facts.Explain(facts.Refusal(checkname.Source, "", "The source is of no use: "+cause+".", facts.Say(strings.ToUpper(advice[:1])+advice[1:]+".")))
}
