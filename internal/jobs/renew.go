package jobs

import (
	"slices"
	"time"

	"etcdwiz/internal/checkname"
)

// Renew issues new certificates from the same CA.
type Renew struct {
	// Within makes it do nothing unless a certificate ends so soon.
	Within time.Duration `json:",omitempty"`
	// Kubeadm makes it work on the certificates of kubeadm's clients, and not on the members'.
	Kubeadm bool          `json:",omitempty"`
	Pause   time.Duration `json:",omitempty"`
}

const RenewKind Kind = "renew"

func init() { register(func() Job { return &Renew{} }) }

func (j *Renew) Rules() Rules {
	return Rules{
		Kind: RenewKind, Command: "certs renew", Noun: "renewal", Needs: Needs{Topics: toConverge},
		// The first renewal of an adopted cluster moves the members to new files, which applies the file.
		Applies:   Sometimes,
		StoppedBy: slices.Concat(unreachable, unstartable, []checkname.Name{checkname.SameHost, checkname.State}),
		Pause:     j.Pause,
	}
}

func (*Renew) Help() Help {
	return Help{
		Short: "Issue new certificates to every member, with no restart",
		Long: `Issue new keys and certificates to every member, to the listed clients and to
the admin client, from the same CA. It works when the old ones have expired, too.
With --within, it fails if another client is due, since it cannot renew that.

With --kubeadm, renew those of kubeadm's API server and health check instead.
During a CA rotation, that moves them to the new CA.`,
		Example: `  etcdwiz certs renew --yes
  etcdwiz certs renew --within 30d --yes
  etcdwiz certs renew --kubeadm`,
		Title: "Renew", MenuLine: "From the same CA, with no restart", Intro: "Whose certificates should be renewed?",
	}
}

func (j *Renew) Options() []Option {
	return []Option{
		{Flag: "within", Usage: "do nothing unless a certificate ends within this `TIME`, such as 30d", Value: lifetime{&j.Within}},
		{Flag: "kubeadm", Usage: "renew kubeadm's client certificates on the members' hosts instead", Value: onOff{&j.Kubeadm}, Label: "Renew", Choices: []Choice{
			{"", "the members'", "Those of the members, of the listed clients and of the admin client."},
			{On, "kubeadm's", "Those of its API server and health check. During a CA rotation, this moves them to the new CA."},
		}},
		pauseOption(&j.Pause),
	}
}
