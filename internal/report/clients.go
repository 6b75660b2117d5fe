package report

import (
	"cmp"
	"strings"
	"time"
)

// Clients is every client that is known: from the file, from a certificate, or from a connection.
type Clients struct {
	Rows List[Client] `json:"clients"`
	// Notes say what the table lacks, and why.
	Notes List[string] `json:"notes"`
	At    time.Time    `json:"-"`
}

// ClientKind says how a client is known.
type ClientKind string

const (
	// ListedClient is under clients in the file.
	ListedClient ClientKind = "listed"
	// IssuedClient has a certificate that the operator has handed over.
	IssuedClient ClientKind = "issued"
	// KubeadmClient has one of kubeadm's certificates, on a member's host.
	KubeadmClient ClientKind = "kubeadm"
	// ConnectedClient is known only by its connection.
	ConnectedClient ClientKind = "connection"
)

// Client is one row of Clients. Its text is safe to print.
type Client struct {
	Name string     `json:"name"`
	Kind ClientKind `json:"kind"`
	// Hosts is empty if nobody knows where the client runs. Dir is set for a listed one.
	Hosts List[string] `json:"hosts"`
	Dir   string       `json:"dir"`
	// Expires is when the first of its certificates ends. It is nil if none is known.
	Expires *time.Time `json:"expires"`
	// Serial and CA tell an issued certificate from another of the same name.
	Serial string `json:"serial"`
	CA     string `json:"ca"`
	// Connected means that one of its hosts is connected to a member. It is nil if that cannot be told.
	Connected *bool `json:"connected"`
	// Remarks are phrases such as "db2 cannot be reached".
	Remarks List[string] `json:"remarks"`
}

// Cells words the client: its name, where it runs, when its certificate ends, whether it is connected, and the remarks.
func (c Client) Cells(now time.Time) []string {
	ends, connected := "-", "unknown"
	if c.Expires != nil {
		ends = Date(*c.Expires) + " (" + DaysLeft(*c.Expires, now) + ")"
	}
	if c.Connected != nil && *c.Connected {
		connected = "yes"
	} else if c.Connected != nil {
		connected = "no"
	}
	return []string{c.Name, cmp.Or(strings.Join(c.Hosts, " "), "unknown"), ends, connected, strings.Join(c.Remarks, "; ")}
}
