package report

import "time"

// Certificates is the expiry table: the CAs, each member's two, the admin's, the issued clients' and kubeadm's.
type Certificates struct {
	Rows List[Certificate] `json:"certificates"`
	// Notes say what the table lacks, and why.
	Notes List[string] `json:"notes"`
	At    time.Time    `json:"-"`
	// Incomplete means that a host or the state folder could not be read.
	Incomplete bool `json:"-"`
}

// CertificateKind is what a certificate is for.
type CertificateKind string

const (
	CACertificate     CertificateKind = "ca"
	ServerCertificate CertificateKind = "server"
	PeerCertificate   CertificateKind = "peer"
	AdminCertificate  CertificateKind = "admin"
	ClientCertificate CertificateKind = "client"
	// ListedCertificate is that of a listed client on one of its hosts.
	ListedCertificate CertificateKind = "listed"
	// KubeadmCertificate is that of kubeadm's API server or health check.
	KubeadmCertificate CertificateKind = "kubeadm"
)

// Certificate is one row of the table. Its text is safe to print.
type Certificate struct {
	Kind CertificateKind `json:"kind"`
	// Name is the member's, the client's, or the CA's common name.
	Name string `json:"name"`
	// Stored is the certificate on disk, and Served the one that a member's port presents.
	// Either is zero where there is none to be had.
	Stored Expiry `json:"stored,omitzero"`
	Served Expiry `json:"served,omitzero"`
	// Differs means that the member serves another certificate than its file holds.
	Differs bool `json:"differs"`
	// Remarks are phrases such as "serves another than its file".
	Remarks List[string] `json:"remarks"`
}

// Expiry names a certificate and its end.
type Expiry struct {
	Fingerprint string    `json:"fingerprint"`
	Expires     time.Time `json:"expires"`
}
