package facts

import (
	"maps"
	"slices"
	"strings"
)

// LastKnownAuth is what the journal and the file say of a cluster that cannot be asked. It is nil if
// neither shows that etcdwiz has ever kept the users. If either may be the newer, it allows only what both allow.
func (w World) LastKnownAuth() *AppliedAuth {
	applied, inFile := w.Journal.Auth, w.AuthOfFile()
	hostsRemember := w.Record != nil
	// Each host has an admin certificate for as long as authentication is on.
	wasOn := slices.ContainsFunc(w.AllSeats(), func(s Seat) bool { return s.Host.AdminCert != "" && s.Host.Claimed })
	fileDecides := inFile.On && !w.FileIsStale()
	switch {
	case w.isUnsureOfUsers():
		return applied.limitedTo(inFile)
	case applied != nil && hostsRemember:
		return applied
	case fileDecides && (wasOn || !hostsRemember):
		// The laptop's journal may have missed a colleague's change, and the file may be older than the journal.
		removed := slices.DeleteFunc(slices.Collect(maps.Keys(w.Journal.RemovedUsers)), func(name string) bool { return applied.user(name).Name != "" })
		return inFile.Without(removed, nil)
	case wasOn:
		// Nothing at hand lists the users, so root alone gets in.
		return &AppliedAuth{On: true}
	}
	return applied
}

// isUnsureOfUsers reports whether the journal and the file both list users, and either list may be the newer.
func (w World) isUnsureOfUsers() bool {
	journal, inFile := w.Journal, w.AuthOfFile()
	if journal.Auth == nil || !journal.Auth.On || !inFile.On {
		return false
	}
	isOldList := slices.Contains(journal.Auth.Lists, inFile.digest()) || slices.Contains(journal.EarlierFiles, w.File)
	if w.Record == nil {
		// Either the checkout is old, or a colleague has gone back to that list.
		return isOldList
	}
	// Either the edit was never applied, or it reached only the hosts that are lost.
	return !isOldList && w.hostsMayHaveMissedAChange()
}

// hostsMayHaveMissedAChange reports whether the voters whose records are not at hand were a quorum by themselves.
func (w World) hostsMayHaveMissedAChange() bool {
	voters := w.VoterCount()
	return voters-len(w.AllHosts().Where(w.hasOurRecord)) >= Quorum(voters)
}

// limitedTo keeps the users that the other has too, with the keys that both give them.
func (a AppliedAuth) limitedTo(other AppliedAuth) *AppliedAuth {
	listed := a.Users
	a.Users = nil
	for _, user := range listed {
		limit := other.user(user.Name)
		if limit.Name == "" {
			continue
		}
		if !slices.Equal(user.Write, limit.Write) || !slices.Equal(user.Read, limit.Read) {
			readable := commonPrefixes(slices.Concat(user.Write, user.Read), slices.Concat(limit.Write, limit.Read))
			user.Write = commonPrefixes(user.Write, limit.Write)
			user.Read = slices.DeleteFunc(readable, func(prefix string) bool { return slices.Contains(user.Write, prefix) })
		}
		a.Users = append(a.Users, user)
	}
	return &a
}

// commonPrefixes covers the keys that both lists of prefixes cover.
func commonPrefixes(one, other []string) []string {
	var common []string
	for _, prefix := range slices.Concat(one, other) {
		covers := func(shorter string) bool { return strings.HasPrefix(prefix, shorter) }
		if slices.ContainsFunc(one, covers) && slices.ContainsFunc(other, covers) && !slices.Contains(common, prefix) {
			common = append(common, prefix)
		}
	}
	return common
}
