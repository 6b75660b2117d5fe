package spec

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// TLS describes the certificates.
type TLS struct {
	Enabled *bool `yaml:"enabled,omitempty"`
	// CACert and CAKey are the operator's own CA or intermediate, on the laptop.
	CACert     string   `yaml:"ca-cert,omitempty"`
	CAKey      string   `yaml:"ca-key,omitempty"`
	Algorithm  string   `yaml:"algorithm,omitempty"`
	Validity   Lifetime `yaml:"validity,omitempty"`
	CAValidity Lifetime `yaml:"ca-validity,omitempty"`
	Subject    Subject  `yaml:"subject,omitempty"`
	// ExtraCAs is a file on the laptop, with the CAs that the members trust beside the one that signs for them.
	ExtraCAs string `yaml:"extra-cas,omitempty"`
	// ExtraSANs go into every member's server certificate.
	ExtraSANs []string `yaml:"extra-sans,omitempty"`
}

// Subject holds the fields of a certificate's subject, less the common name.
type Subject struct {
	Organization string `yaml:"organization,omitempty"`
	Unit         string `yaml:"organizational-unit,omitempty"`
	Country      string `yaml:"country,omitempty"`
	Province     string `yaml:"province,omitempty"`
	Locality     string `yaml:"locality,omitempty"`
}

// On reports whether the cluster uses TLS, which it does unless the file says otherwise.
func (t TLS) On() bool { return t.Enabled == nil || *t.Enabled }

// Algorithms are the values of tls.algorithm, the default first.
var Algorithms = []string{"ecdsa-p256", "ecdsa-p384", "rsa-2048", "rsa-3072", "rsa-4096"}

// Lifetime is a number of hours, days or years, such as 90d.
type Lifetime string

var lifetimePattern = regexp.MustCompile(`^(\d{1,6}) ?(h|d|y)$`)

// Duration is zero if the lifetime is left out or is not valid.
func (l Lifetime) Duration() time.Duration {
	m := lifetimePattern.FindStringSubmatch(string(l))
	if m == nil {
		return 0
	}
	n, _ := strconv.Atoi(m[1])
	if hours := n * map[string]int{"h": 1, "d": 24, "y": 365 * 24}[m[2]]; hours <= 100*365*24 {
		return time.Duration(hours) * time.Hour
	}
	return 0
}

func lifetime(l Lifetime) error {
	if l.Duration() == 0 {
		return fmt.Errorf("%s is not a lifetime; write hours, days or years, such as 8760h, 90d or 2y, up to 100y", quote(string(l)))
	}
	return nil
}

func (t *TLS) normalize() {
	t.Algorithm, t.Validity, t.CAValidity = lower(t.Algorithm), lower(t.Validity), lower(t.CAValidity)
	switch t.Algorithm {
	case "ecdsa":
		t.Algorithm = "ecdsa-p256"
	case "rsa":
		t.Algorithm = "rsa-2048"
	}
}

func (v *validator) tls() {
	t := v.TLS
	v.rule("tls.ca-cert", optional(t.CACert, keyPath))
	v.rule("tls.ca-key", optional(t.CAKey, keyPath))
	if t.CAKey != "" && t.CACert == "" {
		v.rule("tls.ca-key", errors.New("needs ca-cert beside it"))
	}
	v.rule("tls.extra-cas", optional(t.ExtraCAs, keyPath))
	if t.ExtraCAs != "" && t.CACert == "" {
		v.rule("tls.extra-cas", errors.New("needs ca-cert beside it"))
	}
	if t.CAValidity != "" && t.CACert != "" {
		v.rule("tls.ca-validity", errors.New("is only for a CA that etcdwiz makes; remove it or ca-cert"))
	}
	v.rule("tls.algorithm", optional(t.Algorithm, among(Algorithms...)))
	v.rule("tls.validity", optional(t.Validity, lifetime))
	v.rule("tls.ca-validity", optional(t.CAValidity, lifetime))
	subject := fieldsOf(&t.Subject)
	for i, name := range subject.names {
		v.rule("tls.subject."+name, oneLine(subject.values[i].String()))
	}
	for i, name := range t.ExtraSANs {
		if memberAddress(strings.TrimPrefix(name, "*.")) != nil {
			v.rule(fmt.Sprintf("tls.extra-sans[%d]", i), fmt.Errorf("%s is neither an IP address nor a DNS name", quote(name)))
		}
	}
}
