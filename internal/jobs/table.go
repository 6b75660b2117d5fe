package jobs

import (
	"slices"

	"etcdwiz/internal/checkname"
)

// Row is all that is decided about a kind of job before its plan is made.
type Row struct {
	Kind Kind
	// Command is what follows "etcdwiz".
	Command string
	// Noun names the job in a sentence. Empty means Kind.
	Noun string
	// FinishedBy is the job that goes on with an unfinished one. Empty means the same job.
	FinishedBy Kind

	// Applies says whether the job brings the hosts to the cluster file.
	Applies Applies
	// Refounds means that the job founds the cluster anew, under a new cluster ID.
	Refounds bool
	// Probes means that the disks and the network are tried before a host gets a new member.
	Probes bool
	// Rolls means that the job may take the members out of service in turn, and can pause between them.
	Rolls bool
	// LeavesOut means that a fault on a host does not stop the job, if that can do without the host.
	LeavesOut bool

	// StoppedBy are the checks whose errors stop a plan that applies nothing from the file.
	StoppedBy []checkname.Name
	// Tolerates are the checks whose errors do not stop a plan that applies the file. The errors of all
	// other checks do, unless their gate says that they never stop a change.
	Tolerates []checkname.Name

	// WantsName means that the cluster's name must always be typed. Any plan may ask for it.
	WantsName bool
}

// Applies says whether a job brings the hosts to the cluster file.
type Applies int

const (
	// Never is for a job that works on the cluster as it is.
	Never Applies = iota
	// Sometimes leaves it to the plan, whose actions say whether they apply the file.
	Sometimes
	// Always is for a job whose purpose that is.
	Always
)

var (
	// unreachable are the checks that fail when a host cannot be read.
	unreachable = []checkname.Name{checkname.SSH, checkname.Root}
	// unstartable are the checks that fail when a stopped member might not start again.
	unstartable = []checkname.Name{checkname.Runtime, checkname.Manifest}
	// withoutCA lets a colleague without the CA do the job. A plan that must issue a certificate is still refused.
	withoutCA = []checkname.Name{checkname.State}
	// disasters are the faults that a restore or a recovery is there to get past.
	disasters = slices.Concat(unreachable, withoutCA, []checkname.Name{checkname.Wiped, checkname.DNS})
)

// Table has a row for each kind of job.
var Table = []Row{
	{Kind: Apply, Command: "apply", Applies: Always, Probes: true, Rolls: true},
	{Kind: Bootstrap, Command: "apply", FinishedBy: Apply, Applies: Always, Probes: true},
	{Kind: Replace, Command: "replace", FinishedBy: Apply, Applies: Always, Probes: true, Rolls: true, Tolerates: withoutCA},
	{Kind: RotateCA, Command: "certs rotate-ca", Noun: "CA rotation", Applies: Always, Probes: true, Rolls: true, Tolerates: withoutCA},
	// The first renewal of an adopted cluster moves the members to new files, which applies the file.
	{Kind: Renew, Command: "certs renew", Noun: "renewal", Applies: Sometimes, Probes: true, Rolls: true,
		StoppedBy: slices.Concat(unreachable, unstartable, []checkname.Name{checkname.SameHost, checkname.State})},
	// Members that are down can be started while a host is unreachable. The plan then restarts no other.
	{Kind: Restart, Command: "restart", Rolls: true, StoppedBy: unstartable},
	{Kind: Defrag, Command: "defrag", Rolls: true, StoppedBy: unreachable},
	// The plan counts an unreachable member as down.
	{Kind: Drain, Command: "drain", StoppedBy: unstartable},
	{Kind: Reboot, Command: "reboot", Rolls: true, StoppedBy: slices.Concat(unreachable, unstartable, []checkname.Name{checkname.SameHost, checkname.Mount})},
	{Kind: NewPassword, Command: "users password", Noun: "change of a password", Rolls: true, StoppedBy: unstartable, WantsName: true},
	{Kind: Restore, Command: "restore", Applies: Always, Refounds: true, Probes: true, Tolerates: disasters, WantsName: true},
	{Kind: Recover, Command: "recover", Noun: "recovery", Applies: Always, Refounds: true, LeavesOut: true, Tolerates: disasters, WantsName: true},
	{Kind: Destroy, Command: "destroy", StoppedBy: slices.Concat(unreachable, []checkname.Name{checkname.Manifest}), WantsName: true},
}

// Row returns the kind's row. It is zero for a kind that only a newer etcdwiz knows.
func (k Kind) Row() Row {
	for _, row := range Table {
		if row.Kind == k {
			return row
		}
	}
	return Row{}
}

// Stops reports whether a check's errors stop the job. planAppliesFile is what its plan's actions say.
func (r Row) Stops(check checkname.Name, planAppliesFile bool) bool {
	if r.Applies == Always || planAppliesFile {
		return !slices.Contains(r.Tolerates, check)
	}
	return slices.Contains(r.StoppedBy, check)
}

// Converges reports whether the job changes a cluster step by step until it is as the file says.
func (r Row) Converges() bool { return r.Applies == Always && !r.Refounds }

// Flag is a command-line flag that stands in for a word that the operator would have to type.
type Flag string

const (
	// ConfirmFlag takes the cluster's name.
	ConfirmFlag Flag = "confirm"
	// RemoveFlag takes the name of a member that is to leave.
	RemoveFlag Flag = "remove"
	// ReadmitFlag takes the name of a removed user whose old certificates are to work again.
	ReadmitFlag Flag = "readmit"
	// FencedFlag takes the name of an unreachable member that the operator has switched off.
	FencedFlag Flag = "fenced"
)

// Flags are those that the job's plans can ask for.
func (r Row) Flags() []Flag {
	flags := []Flag{ConfirmFlag}
	if r.Applies != Never {
		flags = append(flags, RemoveFlag)
	}
	if r.Applies != Never && !r.Refounds {
		flags = append(flags, ReadmitFlag)
	}
	if r.Refounds {
		flags = append(flags, FencedFlag)
	}
	return flags
}
