package tui

import (
	"slices"
	"strings"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/report"
)

// remedy is what the dashboard can open to mend a finding.
type remedy struct {
	// label is a word or two, in lower case.
	label string
	open  func(*dashboard)
}

func remedyFor(f facts.Finding) (r remedy, exists bool) {
	if f.Fix.IsSafe() {
		return jobRemedy(&jobs.Mend{}), true
	}
	for _, command := range f.Fix.Commands() {
		switch {
		case command.Job != nil:
			return jobRemedy(command.Job), true
		case command.Args != nil:
			return commandRemedy(command.Args)
		}
	}
	offer, exists := lists.Find(f.Fix, func(line facts.FixLine) bool { return line.Offer != nil })
	if !exists {
		return remedy{}, false
	}
	return commandRemedy(jobs.Args(offer.Offer))
}

func jobRemedy(job jobs.Job) remedy {
	title := job.Help().Title
	return remedy{label: lowerFirst(title), open: func(d *dashboard) {
		if d.reload() {
			d.operate(title, "", job, nil)
		}
	}}
}

// commandRemedy does what typing the command among the operations would.
func commandRemedy(words []string) (remedy, bool) {
	item, args, exists := itemForCommand(words)
	label := strings.TrimSpace(item.title(""))
	return remedy{label: lowerFirst(label), open: func(d *dashboard) { d.choose(item, args) }}, exists
}

// firstRemedy is that of the first finding that has one.
func firstRemedy(findings facts.Findings) (remedy, bool) {
	for _, f := range findings {
		if r, exists := remedyFor(f); exists {
			return r, true
		}
	}
	return remedy{}, false
}

// liveFindings are what the watch alone can tell, errors first. doctor knows more of the causes.
func (d *dashboard) liveFindings() facts.Findings {
	s := d.status
	findings := facts.Explain(d.err)
	if s.Verdict == report.VerdictNoQuorum && !s.IsUnbuilt {
		findings = append(findings, facts.Finding{
			Severity: facts.Error, Summary: "The quorum is gone.",
			Fix: facts.AskDoctor("The checks tell whether starting members is enough. If the hosts are lost for good, use :recover."),
		})
	}
	hasAlarmFinding := slices.ContainsFunc(s.Risks, func(r facts.Risk) bool { return r.Check == checkname.Alarm && r.Severity == facts.Error })
	for _, m := range s.Members {
		if hasAlarmFinding && m.State == report.Serving && len(m.Alarms) > 0 {
			continue
		}
		for i, problem := range memberProblems(m) {
			f := facts.Finding{Check: checkname.Member, Severity: facts.Error, Address: m.Address, Summary: problem}
			// A drained member's first problem is the drain itself.
			if m.Drain != nil && i == 0 && s.Quorum {
				f.Check, f.Severity, f.Fix = checkname.Drained, facts.Warning, facts.EndDrain(m.Name)
			}
			findings = append(findings, f)
		}
	}
	findings = append(findings, d.lastingFindings()...)
	for _, notice := range s.Notices {
		findings = append(findings, facts.Finding{Severity: facts.Warning, Summary: notice})
	}
	return findings.ErrorsFirst()
}

// lastingFindings are those that doctor's one look may miss.
func (d *dashboard) lastingFindings() (findings facts.Findings) {
	s := d.status
	if held := s.HeldLogins(); held != nil {
		summary := "To avoid a ban, the login to " + facts.Join(held) + " is not tried again until you press " + keyAgain + "."
		findings = append(findings, facts.Finding{Check: checkname.SSH, Severity: facts.Error, Summary: summary})
	}
	if s.Unfinished != nil {
		findings = append(findings, s.UnfinishedChange())
	}
	return append(findings, lists.Map(s.Risks, func(r facts.Risk) facts.Finding { return r.Finding })...)
}
