package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

// etcd takes any certificate of the CA for the user whose name it bears, and asks for no password then.
// So an old certificate is harmless only while no user has that name.

// guardOldCertificates keeps such a certificate from passing for a user unasked.
func (uw *userWork) guardOldCertificates() error {
	for _, user := range uw.world.Cluster.Auth.Users {
		name := user.Name
		wasRemoved := !uw.certs.rotationEnds && slices.Contains(uw.world.RemovedWithCertificate(), name)
		getsFirstPassword := user.Password && uw.world.Journal.Passwords[name] == ""
		switch {
		case getsFirstPassword && (wasRemoved || uw.hasNamedCertificate(name)):
			return facts.Refusal(checkname.Auth, "", fmt.Sprintf("A certificate that bears the name %s is still valid, and would get in without the password.", name),
				facts.Sayf("Give the user a new name in the file, such as %s-2, and apply. To keep the name, run etcdwiz certs rotate-ca with this file, which ends the certificates of all clients.", name))
		case wasRemoved && uw.world.Users.On:
			text := fmt.Sprintf("The user %s was removed, and its old certificates work again if it is listed. To keep them out, give the user another name.", name)
			uw.plan.askFor(jobs.ReadmitFlag, name, text)
		}
	}
	return nil
}

// hasNamedCertificate reports whether a certificate with the user's name is known to outlast the plan.
func (uw *userWork) hasNamedCertificate(user string) bool {
	issued := uw.world.CertificatesNaming(user)
	if uw.certs.rotationEnds {
		return slices.ContainsFunc(issued, func(c facts.IssuedClient) bool { return uw.world.Laptop.IsFromCA(c.Chain[0]) })
	}
	// A run that was cut short may have made a user with a password, and not yet recorded that.
	hasNamelessOne := slices.ContainsFunc(uw.world.Laptop.Clients, func(c facts.IssuedClient) bool {
		return c.Name == user && c.Chain[0].Subject.CommonName == ""
	})
	return len(issued) > 0 || uw.world.LogsInByCertificate(user) && !hasNamelessOne
}
