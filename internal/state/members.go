package state

import (
	"os"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// membersName holds a copy of each member's certificates, without their keys.
const membersName = "members"

func (f *Folder) memberCertPath(of facts.MemberPort) string {
	return f.Path(membersName, of.Node+"."+of.Port.String()+".crt")
}

// SaveMemberCert keeps a copy of a member's certificate file.
func (f *Folder) SaveMemberCert(of facts.MemberPort, text []byte) error {
	if err := f.create(membersName); err != nil {
		return err
	}
	return WriteFile(f.memberCertPath(of), text, 0o644)
}

// MemberCerts reads the copies for the given nodes. One that is missing or damaged is left out.
func (f *Folder) MemberCerts(nodes []spec.Node) facts.MemberCerts {
	copies := facts.MemberCerts{}
	for _, node := range nodes {
		for _, port := range settings.Ports {
			of := facts.MemberPort{Node: node.Name, Port: port}
			text, _ := os.ReadFile(f.memberCertPath(of))
			if certs, err := pki.ParseCerts(text); err == nil {
				copies[of] = facts.File{Exists: true, Text: string(text), Certs: certs}
			}
		}
	}
	return copies
}
