package engine

import (
	"crypto/rsa"
	"crypto/x509/pkix"
	"fmt"
	"testing"
	"time"

	"etcdwiz/internal/pki"
	"etcdwiz/internal/spec"
)

func TestAReplacementIsMadeAsTheOldCertificateWas(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	ca := sure(pki.NewCA("CA", pki.Profile{}, now))
	made := func(ca *pki.CA, commonName string, profile pki.Profile) pki.Pair {
		return sure(ca.Issue(pki.Request{CommonName: commonName, Client: true}, profile, now.Add(time.Minute)))
	}
	endingIn := func(d time.Duration) *pki.CA { return sure(pki.NewCA("CA", pki.Profile{Validity: d}, now)) }
	unusual := made(ca, "", pki.Profile{Algorithm: "rsa-2048", Validity: 90 * day, Subject: pkix.Name{Organization: []string{"Old"}}})
	file := spec.TLS{Validity: "200d", Subject: spec.Subject{Organization: "New"}}

	for _, c := range []struct {
		name    string
		former  pki.Pair
		request IssueRequest
		want    string
	}{
		{name: "a new name follows the file", want: "CN=app,O=New, 200 days, RSA false"},
		{name: "all is kept", former: unusual, want: "O=Old, 90 days, RSA true"},
		{name: "another validity", former: unusual, request: IssueRequest{Validity: "2y"}, want: "O=Old, 730 days, RSA true"},
		{name: "the name is put back", former: unusual, request: IssueRequest{CommonName: WithCommonName}, want: "CN=app,O=Old, 90 days, RSA true"},
		{name: "the name is taken out", former: made(ca, "app", pki.Profile{}), request: IssueRequest{CommonName: NoCommonName}, want: ", 365 days, RSA false"},
		{name: "reset", former: unusual, request: IssueRequest{Reset: true}, want: "CN=app,O=New, 200 days, RSA false"},
		{name: "its CA's end had cut it short", former: made(endingIn(3*day), "app", pki.Profile{}), want: "CN=app, 200 days, RSA false"},
		{name: "and it was long even so", former: made(endingIn(500*day), "app", pki.Profile{Validity: 900 * day}), want: "CN=app, 500 days, RSA false"},
		{name: "the old file is damaged", former: pki.Pair{Cert: []byte("junk")}, want: "CN=app,O=New, 200 days, RSA false"},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.request.Name = "app"
			request, profile := c.request.recipe(file, c.former)
			cert := sure(pki.ParseCerts(sure(ca.Issue(request, profile, now)).Cert))[0]
			_, isRSA := cert.PublicKey.(*rsa.PublicKey)
			if got := fmt.Sprintf("%s, %d days, RSA %v", cert.Subject, cert.NotAfter.Sub(now)/day, isRSA); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if unmet := (pki.Request{Server: true, Client: true}).Unmet(cert); fmt.Sprint(unmet) != "[server usage]" {
				t.Errorf("a client's certificate lacks %v", unmet)
			}
		})
	}
}
