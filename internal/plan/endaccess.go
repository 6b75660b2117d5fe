package plan

// BeginEndingAccess notes on the hosts that access is about to be taken away, so that a run which is cut short
// leaves the rest to the next.
type BeginEndingAccess struct {
	noDisruption
	// Removed names the users that are deleted, and have logged in with a certificate.
	Removed []string
	// PasswordsOf names the users whose present password ends, if they have one.
	PasswordsOf []string
}

// FinishEndingAccess notes that no watch from before is open any more.
type FinishEndingAccess struct {
	noDisruption
	// Missing names the members that kept the others from restarting. If there are any, the step fails.
	Missing []string
}
