package jobs

import "time"

// RotateCA moves the cluster to a new CA.
type RotateCA struct {
	// StopAfter ends the job early, so that outside clients can move over.
	StopAfter Phase
	Pause     time.Duration `json:",omitempty"`
}

const RotateCAKind Kind = "rotate-ca"

func init() { register(func() Job { return &RotateCA{} }) }

func (j *RotateCA) Rules() Rules {
	return Rules{
		Kind: RotateCAKind, Command: "certs rotate-ca", Noun: "CA rotation", Applies: Always, Tolerates: withoutCA,
		Needs: Needs{Topics: toConverge},
		Pause: j.Pause,
	}
}

func (*RotateCA) Help() Help {
	return Help{
		Short: "Move the cluster to a new CA",
		Long: `Have the members trust a new CA beside the old, swap their certificates, and
drop the old CA. Members restart twice, one at a time. The old CA's key is not
needed. With a CA of your own, point tls.ca-cert and tls.ca-key at the new one
first.

The clients in the cluster file are moved along. The plan names any other that
it would cut off, and then wants the cluster's name typed. For no outage, stop
after trust, move those as it says, and run rotate-ca again.`,
		Example: `  etcdwiz certs rotate-ca --stop-after trust
  etcdwiz certs rotate-ca`,
		Title: "Rotate CA", MenuLine: "Move to a new CA, or finish that move", Intro: "Should the rotation rest, so that outside clients can move over?",
	}
}

func (j *RotateCA) Options() []Option {
	return []Option{
		{
			Flag: "stop-after", Usage: "rest after a `PHASE`, trust or leaves, so that outside clients can move over",
			Value: text{field: (*string)(&j.StopAfter), allowed: []string{string(Trusted), string(Swapped)}},
			Label: "Rest", Choices: []Choice{
				{string(Trusted), "after trust", "The way with no outage. It rests once the members trust both CAs, and says how to move each client."},
				{string(Swapped), "after leaves", "It rests once the members also have certificates from the new CA, which clients must trust by then."},
				{"", "no, finish", "The plan names the clients that this would cut off. This also finishes a rotation that rests."},
			},
		},
		pauseOption(&j.Pause),
	}
}

// Phase is a part of a CA rotation.
type Phase string

// The phases that a rotation can rest after.
const (
	// Trusted means that the members trust both CAs.
	Trusted Phase = "trust"
	// Swapped means that their certificates come from the new one, too.
	Swapped Phase = "leaves"
)
