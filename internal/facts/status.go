package facts

import (
	"slices"
	"strings"
	"time"
)

// Status is the cluster as etcd itself reports it, for `status` and the dashboard.
type Status struct {
	Cluster string
	TLS     bool
	// Healthy means that every member serves, under one cluster ID and one leader, with no alarm.
	Healthy bool
	// Quorum means that some member served a linearizable read.
	Quorum bool
	// Verdict is one or two words: "healthy", "at risk", "degraded", "no quorum", "unreachable", "split", "connecting".
	Verdict string
	// Risks are what could break the cluster soon. A cluster that has some can be Healthy.
	Risks []Risk
	// Load has a sample every few seconds, oldest first.
	Load []Load
	// Voting of Voters are up, and Tolerates more may fail before quorum is lost.
	Voters, Voting, Tolerates int
	ClusterID                 uint64
	Members                   []MemberStatus
	// Notices are sentences that hold now and belong under the verdict.
	Notices []string
	// Events are the changes seen while watching, oldest first.
	Events []Happening
	// LastBackup is the time of the newest backup that is known of, or zero.
	LastBackup time.Time
	At         time.Time
}

// AtRisk is the verdict on a healthy cluster with a risk.
const AtRisk = "at risk"

// Risk is a finding of one of the checks that look ahead.
type Risk struct {
	Finding
	// Node is empty for a risk to the cluster as a whole.
	Node string
}

// Load is what clients do to the cluster at one moment.
type Load struct {
	// Writes and Reads are for each second, and Growth is in bytes a second.
	Writes, Reads, Growth float64
	DBSize                int64
	Watchers              int
}

// HeldLogins names the members whose logins wait for the operator.
func (s Status) HeldLogins() (names []string) {
	for _, m := range s.Members {
		if m.LoginHeld {
			names = append(names, m.Name)
		}
	}
	return names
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

// MemberStatus is one member. When it stops answering, the figures keep their last values,
// Stale is set, and SeenAt says how old they are.
type MemberStatus struct {
	Name, Address string
	State         MemberState
	// Problem says in a sentence what is wrong, if anything is.
	Problem                  string
	Healthy, Leader, Learner bool
	Stale                    bool
	// LoginHeld means that the login to its host is not tried again until the operator asks.
	LoginHeld bool
	// Drain is set while the state is Drained.
	Drain *Drain
	// SeenAt is zero if the member has never answered.
	SeenAt time.Time

	ID, ClusterID uint64
	Version       string
	Term, Index   uint64
	Revision      int64
	// Lag is how many log entries the member is behind the leader.
	Lag                    uint64
	DBSize, DBInUse, Quota int64
	// Latencies are the times of recent linearizable reads, oldest first; zero marks one that failed.
	Latencies []time.Duration
	// Vitals is nil until the member's metrics have been read. RoundTrip is from the other members, or zero if unknown.
	Vitals    *Vitals
	RoundTrip time.Duration
	// CertExpires is the end of the certificate that the member serves; zero if unknown.
	CertExpires time.Time
	Alarms      []string
}

// UnsaidAlarms are those that Problem does not name already.
func (m MemberStatus) UnsaidAlarms() []string {
	return slices.DeleteFunc(slices.Clone(m.Alarms), func(alarm string) bool { return strings.Contains(m.Problem, alarm) })
}

// Happening is one line of the dashboard's recent events.
type Happening struct {
	At   time.Time
	Text string
}
