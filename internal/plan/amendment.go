package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/users"
)

// A restore brings back keys, not the past, and a recovery's survivor may have missed the last changes.
// So the users and Patroni's keys are settled in the database, before any member starts on it.

// Amendment says how. A database that gets one also loses its own keys of Patroni's.
type Amendment struct {
	// Live is the old cluster, whose users and Patroni keys are carried over. It is nil if that cannot be asked.
	Live *facts.Present
	// Known replaces etcdwiz's users if the live ones are not to be had. If it is nil, the database keeps its own.
	Known *facts.AppliedAuth
	// Disks names the nodes that still have the old cluster's data, the freshest first. With Known, the first
	// that can be read gives root and the users that etcdwiz has not made.
	Disks []string
	// MayDoWithoutLive lets the run go on as if Live were nil, should its users be unreadable.
	MayDoWithoutLive bool
	// EndsLogins goes with a new key for signing them. Without that key, older releases of Patroni never log in again.
	EndsLogins bool
	// Bump raises the revision, for a release whose own tool cannot.
	Bump int64
}

// AmendSnapshot makes the copy of the snapshot that the hosts get.
type AmendSnapshot struct {
	noDisruption
	Amendment
}

// CheckPresent fails if the live cluster no longer has what the new data has carried over from it.
type CheckPresent struct {
	noDisruption
	facts.Restoration
	// Again is the job to run if it fails.
	Again jobs.Job
}

// ReplaceTokenKey gives a stopped member the new cluster's key for signing logins.
type ReplaceTokenKey struct {
	noDisruption
	TokenKey
}

// snapshotAmendment is what the world's snapshot needs, or nil if it can be restored as it is.
func snapshotAmendment(w facts.World, bump int64) *Amendment {
	a := &Amendment{Live: w.Present, Known: knownAuthFor(w, *w.Snapshot), EndsLogins: true, Bump: bump}
	inSnapshot := w.Snapshot.Contents
	isNeeded := bump > 0 || !inSnapshot.Auth.IsEmpty() || len(inSnapshot.Patroni) > 0
	if a.Live != nil {
		isNeeded = isNeeded || a.Live.Denied || !a.Live.Auth.IsEmpty() || len(a.Live.Patroni) > 0
	} else if a.Known != nil && a.Known.On {
		isNeeded = true
		a.Disks = freshestDisks(w)
	}
	if !isNeeded {
		return nil
	}
	return a
}

func freshestDisks(w facts.World) []string {
	seats := lists.Where(w.AllSeats(), func(s facts.Seat) bool { return s.Host.Standing == facts.HostMember && s.Store().DBSize > 0 })
	slices.SortStableFunc(seats, func(a, b facts.Seat) int { return b.Host.Position.Compare(a.Host.Position) })
	return facts.NamesOf(seats)
}

// knownAuthFor is the last known authentication, unless the snapshot has one that is its owner's own.
func knownAuthFor(w facts.World, s facts.Snapshot) *facts.AppliedAuth {
	known := w.LastKnownAuth()
	hasOurUsers := slices.ContainsFunc(s.Contents.Auth.Roles, func(role string) bool {
		_, isOurs := users.OwnerOf(role)
		return isOurs
	})
	switch {
	case known == nil && hasOurUsers && w.Record != nil:
		// etcdwiz has made these users, and the hosts show that it has turned authentication off since.
		return &facts.AppliedAuth{}
	case known != nil && !known.On && !hasOurUsers && s.Revision > known.Revision:
		// The snapshot is from after etcdwiz turned it off.
		return nil
	}
	return known
}

// survivorAmendment is what a recovery's data needs, or nil if it can be used as it is.
func survivorAmendment(w facts.World, s survivor, bump int64) *Amendment {
	a := &Amendment{Bump: bump}
	applied := w.Journal.Auth
	isFromEarlier := s.generation < w.Journal.Generation()
	missedUsers := applied != nil && applied.ClusterID == s.data.ClusterID && s.data.Commit < applied.Index
	known := w.LastKnownAuth()
	fileIsNewer := applied != nil && !applied.HasSameUsers(*known)
	if isFromEarlier || missedUsers || fileIsNewer {
		a.Known = known
		a.EndsLogins = a.Known != nil
	}
	if a.Known == nil && bump == 0 && !s.mayHavePatroni() {
		return nil
	}
	return a
}

// subjects words what the amendment is about.
func (a Amendment) subjects() string {
	if a.Bump > 0 {
		return "the users, Patroni's keys and the revision"
	}
	return "the users and Patroni's keys"
}

// notesOnSnapshot says what becomes of the users and of Patroni in a restore.
func (a Amendment) notesOnSnapshot(w facts.World) []string {
	inSnapshot := w.Snapshot.Contents
	var notes []string
	switch {
	case a.Live != nil && (a.Live.Denied || a.Live.Auth.On):
		notes = append(notes, "Users, roles and passwords stay as they are now, and authentication stays on. "+loginsEndInRestore)
	case a.Live != nil && !inSnapshot.Auth.IsEmpty():
		notes = append(notes, "The snapshot's users are left out, and authentication stays off.")
	case a.Live == nil && a.Known != nil:
		notes = slices.Concat(a.notesOnKnownUsers(w), a.notesOnOtherUsers(inSnapshot.Auth))
	case a.Live == nil && !inSnapshot.Auth.IsEmpty():
		notes = append(notes, "No live cluster can be asked for its users, and etcdwiz does not keep them. So the snapshot's users and passwords count, with authentication "+onOrOff(inSnapshot.Auth.On)+".")
	}
	var carried []string
	if a.Live != nil {
		for _, cluster := range a.Live.Patroni {
			carried = append(carried, cluster.Folder)
			notes = append(notes, noteOnCarriedPatroni(cluster))
			if a.Live.Auth.On && cluster.MayKeepOutdatedLogin() {
				notes = append(notes, "A Patroni before 3.2.0 may restart its primary once when its login ends. To prevent that, run patronictl pause first, and patronictl resume afterwards.")
			}
		}
	}
	leftOut := lists.Where(inSnapshot.Patroni, func(folder string) bool { return !slices.Contains(carried, folder) })
	if len(leftOut) > 0 {
		notes = append(notes, facts.Printable("Patroni's keys under "+facts.Join(leftOut)+" are left out. "+patroniStartsAfresh))
	}
	return notes
}

const (
	loginsEndInRestore  = "Clients with a password must log in again."
	patroniStartsAfresh = "An old lock could make a lagging replica the primary. PostgreSQL takes no writes while etcd is down, unless Patroni is paused or in failsafe mode. " +
		"Patroni then writes its keys anew, and a primary that has stepped down gets the lock back unless a replica has all its data too."
)

func (a Amendment) notesOnKnownUsers(w facts.World) []string {
	if !a.Known.On {
		return []string{"Authentication is off, as etcdwiz last set it. The users that it had made are left out."}
	}
	names := []string{spec.RootUser}
	var elsewhere, unmade []string
	for _, user := range a.Known.Users {
		names = append(names, user.Name)
		switch {
		case !user.Password || user.Hash != "":
		case w.PasswordOf(user.Name) == facts.Elsewhere:
			elsewhere = append(elsewhere, user.Name)
		case w.PasswordOf(user.Name) == facts.Unmade:
			unmade = append(unmade, user.Name)
		}
	}
	notes := []string{facts.Printable("The users come from the journal and the file: " + facts.Join(names) + ". Authentication is on. " + loginsEndInRestore)}
	if applied := w.Journal.Auth; applied != nil && !applied.HasSameUsers(*a.Known) {
		notes = append(notes, "The journal has other users or grants than the file, and may have missed a change. If a password was replaced too, replace it again with etcdwiz users password.")
	}
	if len(elsewhere) > 0 {
		notes = append(notes, facts.Printable("The password of "+facts.Join(elsewhere)+" is not known here. That login may fail until whoever has the state runs etcdwiz apply."))
	}
	if len(unmade) > 0 {
		notes = append(notes, facts.Printable(noteOnNewPasswords(unmade)))
	}
	return notes
}

// notesOnOtherUsers is about those that etcdwiz has not made.
func (a Amendment) notesOnOtherUsers(inSnapshot facts.AuthOutline) []string {
	others := lists.Where(inSnapshot.Users, func(name string) bool {
		return name != spec.RootUser && !slices.Contains(inSnapshot.Roles, users.RoleOf(name))
	})
	switch {
	case len(a.Disks) > 0:
		return []string{"Any other users, and root's password, are read from the old data on the hosts."}
	case len(others) > 0:
		return []string{facts.Printable("No host has the old data, so the users that etcdwiz has not made are the snapshot's: " + facts.Join(others) + ". Delete any that has left since.")}
	}
	return nil
}

func noteOnCarriedPatroni(cluster facts.Patroni) string {
	note := fmt.Sprintf("Patroni keeps its present keys under %s", cluster.Folder)
	if cluster.Leader() == "" {
		return facts.Printable(note + ". No node holds its lock now.")
	}
	note += fmt.Sprintf(", so %s stays the primary.", cluster.Leader())
	retryTimeout, failsafe := cluster.Patience()
	if failsafe {
		return facts.Printable(note + " In failsafe mode it takes writes throughout etcd's pause, provided that it reaches all other nodes.")
	}
	return facts.Printable(note + fmt.Sprintf(" If etcd's pause outlasts the retry_timeout of %s, it takes no writes until etcd is back.", retryTimeout))
}

// notesOnSurvivor says the same for a recovery.
func (a Amendment) notesOnSurvivor(w facts.World, s survivor) []string {
	var notes []string
	if a.Known != nil {
		notes = append(notes, s.Name+" may have missed the last change to etcd's users.")
		notes = append(notes, a.notesOnKnownUsers(w)...)
	}
	if s.mayHavePatroni() {
		notes = append(notes, "Any keys of Patroni's are left out, because "+s.Name+" may have missed a switchover. "+patroniStartsAfresh)
	}
	return notes
}

func onOrOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}
