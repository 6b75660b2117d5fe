package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
)

// Status is the cluster as etcd itself reports it, for `status` and the dashboard.
type Status struct {
	// Healthy means that every member serves, under one cluster ID and one leader, with no alarm.
	Healthy bool    `json:"healthy"`
	Verdict Verdict `json:"verdict"`
	// Risks are what could break the cluster soon. A cluster that has some can be Healthy.
	Risks   List[facts.Risk] `json:"warnings"`
	Members List[Member]     `json:"members"`
	// LastBackup is the time of the newest backup that is known of, or zero.
	LastBackup time.Time `json:"last_backup,omitzero"`

	// Reason is a few words on why the verdict is not healthy.
	Reason string `json:"-"`
	// IsUnbuilt means that the hosts are as before the first apply.
	IsUnbuilt bool `json:"-"`
	// Unfinished is the job that goes on with a change that has not ended, or nil.
	Unfinished jobs.Job `json:"-"`

	Cluster   string    `json:"-"`
	ClusterID uint64    `json:"-"`
	TLS       bool      `json:"-"`
	At        time.Time `json:"-"`
	// Quorum means that some member served a linearizable read.
	Quorum bool `json:"-"`
	// Voting of Voters are up, and Tolerates more may fail before quorum is lost.
	Voters, Voting, Tolerates int `json:"-"`
	// Unseen voters cannot be asked. Voting counts only as many of them as the quorum proves.
	Unseen int `json:"-"`
	// Notices are sentences that hold now and belong under the verdict.
	Notices []string `json:"-"`
	// Load has a sample every few seconds, and Events the changes seen while watching. Both are oldest first.
	Load   []Load  `json:"-"`
	Events []Event `json:"-"`
}

// Verdict sums up a Status.
type Verdict string

const (
	VerdictHealthy Verdict = "healthy"
	// VerdictAtRisk is for a healthy cluster with a risk.
	VerdictAtRisk Verdict = "at risk"
	// VerdictUnfinished is for a healthy cluster in the middle of a change.
	VerdictUnfinished Verdict = "unfinished"
	VerdictDegraded   Verdict = "degraded"
	// VerdictReadOnly is for a cluster under an alarm.
	VerdictReadOnly    Verdict = "read-only"
	VerdictNoQuorum    Verdict = "no quorum"
	VerdictUnreachable Verdict = "unreachable"
	VerdictSplit       Verdict = "split"
	VerdictConnecting  Verdict = "connecting"
)

// Load is what clients do to the cluster at one moment.
type Load struct {
	// Writes and Reads are for each second, and Growth is in bytes a second.
	Writes, Reads, Growth float64
	DBSize                int64
	Watchers              int
}

// Event is one line of the dashboard's recent events.
type Event struct {
	At   time.Time
	Text string
}

// Headline is the verdict with its reason.
func (s Status) Headline() string {
	if s.Reason == "" {
		return string(s.Verdict)
	}
	return string(s.Verdict) + ": " + s.Reason
}

// Votes words how many members vote, and how many more may fail if that is known.
func (s Status) Votes() string {
	switch {
	case s.Unseen > 0 && s.Quorum && s.Voting < s.Voters:
		return fmt.Sprintf("at least %d of %d voting", s.Voting, s.Voters)
	case s.Unseen > 0 && !s.Quorum:
		return fmt.Sprintf("%d of %d cannot be asked", s.Unseen, s.Voters)
	}
	return fmt.Sprintf("%d of %d voting, can lose %d", s.Voting, s.Voters, s.Tolerates)
}

// JobName is a job's command, without its options.
func JobName(job jobs.Job) string { return job.Rules().Command }

// UnfinishedChange says that a change has not ended, and what ends it. Unfinished must be set.
func (s Status) UnfinishedChange() facts.Finding {
	return facts.Finding{
		Check: checkname.Unfinished, Severity: facts.Warning, Fix: facts.Unfinished{Finisher: s.Unfinished}.Fix(),
		Summary: "A change is unfinished: " + JobName(s.Unfinished) + " was begun and has not ended.",
	}
}

// Member finds a member by its name.
func (s Status) Member(name string) (Member, bool) {
	return lists.Find(s.Members, func(m Member) bool { return m.Name == name })
}

// Names has each member's name.
func Names(members []Member) []string {
	return lists.Map(members, func(m Member) string { return m.Name })
}

// HeldLogins names the members whose logins wait for the operator.
func (s Status) HeldLogins() []string {
	return Names(lists.Where(s.Members, func(m Member) bool { return m.LoginHeld }))
}

// MemberState is what the latest poll of a member found.
type MemberState string

// The member states, worded for the operator.
const (
	Connecting  MemberState = "connecting"
	Serving     MemberState = "serving"
	NoQuorum    MemberState = "no quorum"
	Down        MemberState = "etcd down"
	Drained     MemberState = "drained"
	Unreachable MemberState = "SSH unreachable"
	// NoAccess means that the host answers SSH, but not as root, or that the member turns us away.
	NoAccess MemberState = "no access"
	// GivenUp means that it belongs to the cluster from before a restore or a recovery.
	GivenUp MemberState = "old data"
)

// IsUnseen reports whether nothing is known of the member's etcd.
func (s MemberState) IsUnseen() bool { return s == Unreachable || s == NoAccess }

// Member is one row of a Status. When it stops answering, the figures keep their last values,
// Stale is set, and SeenAt says how old they are. The sizes are in bytes.
type Member struct {
	Name    string       `json:"name"`
	Address string       `json:"address"`
	Healthy bool         `json:"healthy"`
	Leader  bool         `json:"leader"`
	Learner bool         `json:"learner"`
	Version string       `json:"version"`
	DBSize  int64        `json:"db_size"`
	DBInUse int64        `json:"db_in_use"`
	Quota   int64        `json:"quota"`
	Alarms  List[string] `json:"alarms"`
	// CertExpires is the end of the certificate that the member serves; zero if unknown.
	CertExpires time.Time `json:"cert_expires,omitzero"`
	// Drain is set while the state is Drained.
	Drain *Drain `json:"drained,omitempty"`

	State MemberState `json:"-"`
	// Problem says in a sentence what is wrong, if anything is.
	Problem string `json:"-"`
	Stale   bool   `json:"-"`
	// SeenAt is zero if the member has never answered.
	SeenAt time.Time `json:"-"`
	// LoginHeld means that the login to its host is not tried again until the operator asks.
	LoginHeld     bool   `json:"-"`
	ID, ClusterID uint64 `json:"-"`
	Revision      int64  `json:"-"`
	// Lag is how many log entries the member is behind the leader.
	Term, Index, Lag uint64 `json:"-"`
	// Latencies are the times of recent linearizable reads, oldest first; zero marks one that failed.
	Latencies []time.Duration `json:"-"`
	// Fsyncs are the recent values of its fsync p99, oldest first. They are zero for an idle time.
	Fsyncs []time.Duration `json:"-"`
	// Settings are those that it runs with, or would start with.
	Settings settings.List `json:"-"`
	// Vitals is nil until the member's metrics have been read. RoundTrip is from the other members, or zero if unknown.
	Vitals    *facts.Vitals `json:"-"`
	RoundTrip time.Duration `json:"-"`
}

// Drain says who stopped a member on purpose, and when.
type Drain struct {
	By    string    `json:"by"`
	Since time.Time `json:"since"`
}

// Role is the member's part in the cluster when it last answered.
func (m Member) Role() string {
	switch {
	case m.Leader:
		return "leader"
	case m.Learner:
		return "learner"
	}
	return "follower"
}

// PercentOfQuota is how full the database is.
func (m Member) PercentOfQuota() int64 { return 100 * m.DBSize / max(m.Quota, 1) }

// UnsaidAlarms are those that Problem does not name already.
func (m Member) UnsaidAlarms() []string {
	return slices.DeleteFunc(slices.Clone(m.Alarms), func(alarm string) bool { return strings.Contains(m.Problem, alarm) })
}
