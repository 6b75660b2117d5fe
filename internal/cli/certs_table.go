package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"etcdwiz/internal/engine"
)

type certsReport struct {
	Certificates []certificateJSON `json:"certificates"`
	Notes        []string          `json:"notes"`
	outcome
}

type certificateJSON struct {
	Kind    engine.CertificateKind `json:"kind"`
	Name    string                 `json:"name"`
	Stored  expiryJSON             `json:"stored,omitzero"`
	Served  expiryJSON             `json:"served,omitzero"`
	Differs bool                   `json:"differs"`
	Remarks []string               `json:"remarks"`
}

type expiryJSON struct {
	Fingerprint string    `json:"fingerprint"`
	Expires     time.Time `json:"expires"`
}

func (r *certsReport) fill(table engine.Certificates) {
	r.Notes = append(r.Notes, table.Notes...)
	for _, c := range table.Rows {
		r.Certificates = append(r.Certificates, certificateJSON{c.Kind, c.Name, expiryJSON(c.Stored), expiryJSON(c.Served), c.Differs(), append([]string{}, c.Remarks...)})
	}
}

func printCertificates(w io.Writer, t engine.Certificates) {
	if len(t.Rows) == 0 {
		printLines(w, append([]string{"No certificate was found."}, t.Notes...))
		return
	}
	end := func(e engine.Expiry) string {
		if e.Expires.IsZero() {
			return "-"
		}
		return fmt.Sprintf("%s (%s)", e.Expires.UTC().Format(time.DateOnly), daysLeft(e.Expires.Sub(t.At)))
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KIND\tNAME\tEXPIRES\tAS SERVED\tREMARKS")
	for _, c := range t.Rows {
		served := end(c.Served)
		if c.Served == c.Stored && served != "-" {
			served = "the same"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", c.Kind, cmp.Or(c.Name, "-"), end(c.Stored), served, cmp.Or(strings.Join(c.Remarks, "; "), "-"))
	}
	_ = table.Flush()
	if len(t.Notes) > 0 {
		fmt.Fprintln(w)
	}
	printLines(w, t.Notes)
}
