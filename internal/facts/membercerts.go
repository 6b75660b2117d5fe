package facts

import "etcdwiz/internal/settings"

// MemberPort names one of a member's two certificates.
type MemberPort struct {
	Node string
	Port settings.Port
}

// MemberCerts are the laptop's copies of the members' certificate files. They outlive a host, so that
// its successor can get a certificate of the same kind.
type MemberCerts map[MemberPort]File
