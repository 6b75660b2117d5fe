// Package answers is what the operator has told the wizard so far, as plain data: its defaults,
// what makes it valid, its draft on disk, and the cluster file that it stands for.
package answers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"

	"etcdwiz/internal/hostlist"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// Answers hold each answer as it was typed, so that a draft keeps unfinished ones too.
type Answers struct {
	Hosts string `json:"hosts"`
	// HostsDone means that the list was submitted as it stands: no entry is half typed.
	HostsDone bool   `json:"hosts_done"`
	SSHKey    string `json:"ssh_key"`
	Jump      string `json:"jump"`

	Name        string `json:"name"`
	Discovery   string `json:"discovery"`
	MemberNames string `json:"member_names"`
	Hostnames   string `json:"hostnames"`
	Rendezvous
	// Addresses are the operator's choices by host entry. A host without one gets the suggestion.
	Addresses map[string]Address `json:"addresses,omitempty"`

	Adoption

	// Runtime is empty for systemd. In a container, Image stands in for the source and the style.
	Runtime string `json:"runtime"`
	Image   string `json:"image"`
	// Source is one of the From constants.
	Source      string `json:"source"`
	Mirror      string `json:"mirror"`
	LocalPath   string `json:"local_path"`
	Version     string `json:"version"`
	DataDir     string `json:"data_dir"`
	ClientPort  string `json:"client_port"`
	PeerPort    string `json:"peer_port"`
	BinDir      string `json:"bin_dir"`
	WALDir      string `json:"wal_dir"`
	ConfigStyle string `json:"config_style"`
	// Options are name=value pairs with spaces between.
	Options string `json:"options"`

	// Security is NewCA, OwnCA or NoTLS.
	Security string `json:"security"`
	// Purpose is one of the purposes.
	Purpose string `json:"purpose"`
	// RunsOn are the hosts of that program, typed as Hosts are. It may be empty.
	RunsOn string `json:"runs_on,omitempty"`
	Certificates
	Firewall
}

// Address says where a member's peers and clients reach it.
type Address struct {
	// Choice is an address that was found on the host, or OtherAddress.
	Choice string `json:"choice"`
	Other  string `json:"other"`
	// Listen is the host's own address, where Other is that of a NAT.
	Listen string `json:"listen,omitempty"`
}

// The values of the answers that are choices.
const (
	FromRelease  = "release"
	FromMirror   = "mirror"
	FromLocal    = "local"
	FromPackage  = string(spec.Package)
	FromHost     = string(spec.OnHost)
	OtherAddress = "other"
	NewCA        = "new-ca"
	OwnCA        = "own-ca"
	NoTLS        = "no-tls"
)

// defaultName is the name of a cluster that the operator does not name.
const defaultName = "etcd"

// Defaults returns the answers that Enter alone gives. What base sets for the usual
// questions takes their place.
func Defaults(base *spec.Cluster) Answers {
	a := Answers{
		SSHKey:     base.SSH.Key,
		Jump:       base.SSH.Jump,
		Name:       cmp.Or(base.Name, defaultName),
		Discovery:  string(cmp.Or(base.Discovery.Mode, spec.Static)),
		Version:    cmp.Or(base.Etcd.Version, settings.DefaultVersion.String()),
		DataDir:    cmp.Or(base.Etcd.DataDir, spec.DefaultDataDir),
		ClientPort: strconv.Itoa(cmp.Or(base.Etcd.ClientPort, spec.DefaultClientPort)),
		PeerPort:   strconv.Itoa(cmp.Or(base.Etcd.PeerPort, spec.DefaultPeerPort)),
		Security:   NewCA,
	}
	if base.Etcd.Runtime.InContainer() {
		a.Runtime, a.Image = string(base.Etcd.Runtime), base.Etcd.Image
	}
	a.SetSource(base.Etcd.Source)
	return a
}

// SetSource answers the questions about where etcd comes from.
func (a *Answers) SetSource(source spec.Source) {
	switch {
	case source.IsOnHost():
		a.Source = string(source)
	case source.IsMirror():
		a.Source, a.Mirror = FromMirror, string(source)
	case source.IsLocal():
		a.Source, a.LocalPath = FromLocal, string(source)
	default:
		a.Source = FromRelease
	}
}

// SetAddress records the choice for one host.
func (a *Answers) SetAddress(host spec.SSH, address Address) {
	if a.Addresses == nil {
		a.Addresses = map[string]Address{}
	}
	a.Addresses[host.String()] = address
}

// AddressOf returns the choice for one host; it is zero if the operator has made none.
func (a *Answers) AddressOf(host spec.SSH) Address { return a.Addresses[host.String()] }

const draftFormat = 1

type draft struct {
	Format int `json:"format"`
	Answers
}

// Encode writes the answers as a draft.
func (a *Answers) Encode() ([]byte, error) {
	d := draft{Format: draftFormat, Answers: *a}
	d.Hosts = hostlist.WithoutSecrets(d.Hosts)
	return json.MarshalIndent(d, "", "  ")
}

// Restore lays a draft over the answers. Those that it does not hold keep their values,
// and all of them do if it cannot be read.
func (a *Answers) Restore(data []byte) error {
	d := draft{Answers: *a}
	d.Addresses = nil
	if err := json.Unmarshal(data, &d); err != nil {
		return fmt.Errorf("the draft is damaged: %w", err)
	}
	if d.Format != draftFormat {
		return fmt.Errorf("the draft has format %d, and this etcdwiz reads format %d", d.Format, draftFormat)
	}
	*a = d.Answers
	return nil
}
