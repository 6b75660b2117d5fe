package answers

import (
	"strings"

	"etcdwiz/internal/spec"
)

// Certificates holds the details of TLS. An empty answer means the file's default.
type Certificates struct {
	CACert     string       `json:"ca_cert"`
	CAKey      string       `json:"ca_key"`
	Algorithm  string       `json:"algorithm"`
	Validity   string       `json:"validity"`
	CAValidity string       `json:"ca_validity"`
	ExtraSANs  string       `json:"extra_sans"`
	Subject    spec.Subject `json:"subject"`
}

func (a *Answers) tls() spec.TLS {
	if a.Security == NoTLS {
		return spec.TLS{Enabled: new(false)}
	}
	s := a.Subject
	t := spec.TLS{
		Algorithm: a.Algorithm, Validity: lifetime(a.Validity),
		Subject: spec.Subject{
			Organization: trim(s.Organization), Unit: trim(s.Unit), Country: trim(s.Country), Province: trim(s.Province), Locality: trim(s.Locality),
		},
	}
	t.ExtraSANs = append(t.ExtraSANs, Entries(a.ExtraSANs)...)
	if a.Security == OwnCA {
		t.CACert, t.CAKey = trim(a.CACert), trim(a.CAKey)
	} else {
		t.CAValidity = lifetime(a.CAValidity)
	}
	return t
}

func lifetime(text string) spec.Lifetime { return spec.Lifetime(strings.ToLower(trim(text))) }
