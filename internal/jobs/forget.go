package jobs

// Forget stops watching the certificates that were issued for a client.
type Forget struct {
	Client string
}

const ForgetKind Kind = "forget"

func init() { register(func() Job { return &Forget{} }) }

func (*Forget) Rules() Rules {
	return Rules{Kind: ForgetKind, Command: "certs forget", Noun: "retirement of a client"}
}

func (*Forget) Help() Help {
	return Help{
		Short: "Stop watching the certificate of a client that is gone",
		Long: `Tell the hosts that a client from certs issue is no longer in use. Nobody is
then warned that its certificate ends, and no plan names it. This revokes
nothing: only rotate-ca does that.`,
		Example: `  etcdwiz certs forget myapp`,
		Title:   "Forget",
	}
}

func (j *Forget) Options() []Option {
	return []Option{{Usage: "NAME", Advice: "name the client, as in 'etcdwiz certs forget myapp'", Value: text{field: &j.Client}}}
}

// NoteIssued tells the hosts of the certificate that certs issue has just made. It has no command of its own.
type NoteIssued struct {
	Client string
	// Replaces means that the client's other certificates are no longer watched.
	Replaces bool
}

const NoteIssuedKind Kind = "issue"

func (*NoteIssued) Rules() Rules {
	return Rules{Kind: NoteIssuedKind, Command: "certs issue", IsSideNote: true}
}

func (*NoteIssued) Help() Help        { return Help{} }
func (*NoteIssued) Options() []Option { return nil }
