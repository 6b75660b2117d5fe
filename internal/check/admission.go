package check

import (
	"crypto/x509"
	"fmt"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
)

// Admission judges whether a new client would get in, with the certificate chain and the CAs that it is
// to trust. The error is a facts.Findings if it would not. The notes say where that is in doubt.
func Admission(w facts.World, chain, trusted []*x509.Certificate) (notes []string, err error) {
	// unread has a note with the cause for each host that was not read: its key may have changed.
	var unread []string
	var accepting, refusing []string
	rotating := false
	for _, h := range w.Hosts {
		if h.Failure != nil {
			unread = append(unread, fmt.Sprintf("It could not be checked against %s. %s", h.Node, h.Failure.Summary))
			continue
		}
		rotatesHere := h.Record != nil && h.Record.Rotation != ""
		rotating = rotating || rotatesHere
		switch {
		case !h.Settings().Secure(settings.ClientPort):
		case h.Refuses(chain), h.IsStrangerTo(trusted), rotatesHere && h.AwaitsRestartForTrust():
			refusing = append(refusing, h.Node)
		default:
			accepting = append(accepting, h.Node)
		}
	}
	record := w.Record
	isFormerCA := record != nil && record.CA != "" && record.CA != pki.Fingerprint(w.Laptop.CA)
	switch {
	case isFormerCA:
		return nil, facts.Refusal(checkname.State, "", "The cluster has moved to another CA than the one on this machine, so no certificate was issued.",
			presentCAFix(w, record), "the hosts' CA is "+record.CA, "this machine's is "+pki.Fingerprint(w.Laptop.CA), lastChange(record))
	case len(refusing) > 0 && rotating:
		return nil, facts.Refusal(checkname.CA, "", facts.Join(refusing)+" would not accept a certificate from the new CA yet, so none was issued.", facts.TrustBothCAs())
	case len(refusing) > 0 && len(accepting) == 0:
		return nil, facts.Refusal(checkname.CA, "", "A certificate from the CA on this machine would not work with "+facts.Join(refusing)+", so none was issued.",
			facts.AskDoctor("Run etcdwiz doctor to see why."))
	case len(refusing) > 0:
		notes = append(notes, fmt.Sprintf("It does not work with %s; etcdwiz doctor says why.", facts.Join(refusing)))
	case len(accepting) == 0 && len(unread) == 0:
		notes = append(notes, "No member takes TLS clients yet, so it could not be checked.")
	}
	return append(notes, unread...), nil
}

func presentCAFix(w facts.World, record *facts.Record) facts.Fix {
	if w.Laptop.OwnCA {
		return facts.ByHand("Get the present cluster file from %s, and the CA that its tls.ca-cert and tls.ca-key name.", record.By)
	}
	return facts.ByHand("Get the present state from %s (etcdwiz state import), and run this again.", record.By)
}
