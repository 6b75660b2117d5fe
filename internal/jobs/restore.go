package jobs

import "etcdwiz/internal/topic"

// Restore founds the cluster anew from a snapshot, on the file's hosts.
type Restore struct {
	// File is a path, s3://BUCKET/KEY, or "-". It is empty to finish a restore whose data every host has.
	File string
	// Identities are the files of the keys that decrypt it.
	Identities []string `json:",omitempty"`
	// Copied lets File be a copy of a member's database, which has no checksum.
	Copied bool
	// Recipients are the public keys that the snapshot of the live data is encrypted to.
	Recipients []string `json:",omitempty"`
	// SkipBackup lets it go ahead without saving the live data on the laptop.
	SkipBackup bool
}

const RestoreKind Kind = "restore"

func init() { register(func() Job { return &Restore{} }) }

func (j *Restore) Rules() Rules {
	return Rules{
		Kind: RestoreKind, Command: "restore", Applies: Always, Refounds: true, Tolerates: disasters, WantsName: true,
		Passes: DataInDoubt, Needs: Needs{Topics: topic.Set{topic.MoveTrials, topic.ClientHosts}, Snapshot: j},
	}
}

func (*Restore) Help() Help {
	return Help{
		Group: Recovering, Short: "Put a snapshot back, on the same hosts or on new ones",
		Long: `Verify a snapshot, restore it beside the live data on every host, and only then
stop the cluster and swap the data. The old data is set aside. With a file that
lists new hosts, this builds the cluster there.

If the cluster still serves, the plan compares it with the snapshot, and its
data is first saved in the state folder. Its users, its passwords and Patroni's
keys stay as they are.

FILE may be s3://BUCKET/KEY or -, and may be encrypted. It may be left out to
finish a restore whose data every host has already.`,
		Example: `  etcdwiz restore prod.db
  etcdwiz restore prod.db --confirm prod --fenced etcd3`,
		Title: "Restore", MenuLine: "Put a snapshot back, and set the data aside", Intro: "Which snapshot should the cluster go back to?",
	}
}

func (j *Restore) Options() []Option {
	return []Option{
		{Usage: "[FILE]", Advice: "name one snapshot, as in 'etcdwiz restore prod.db'", IsPath: true, Value: text{field: &j.File}},
		{Flag: "identity", Letter: "i", Usage: "the `FILE` of an age or SSH private key; repeatable", IsPath: true, Value: list{&j.Identities}},
		{Flag: "recipient", Letter: "r", Usage: "encrypt the snapshot of the live data to this public `KEY`; repeatable", Value: list{&j.Recipients}},
		{Flag: "skip-hash-check", Usage: "take a copy of member/snap/db, which has no checksum", Value: onOff{&j.Copied}, Label: "It is", Choices: []Choice{
			{"", "a snapshot", "From etcdwiz or etcdctl snapshot save. Its SHA-256 is verified."},
			{On, "a copy of member/snap/db", "It has no checksum, as --skip-hash-check allows."},
		}},
		{Flag: "skip-backup", Usage: "do not save a snapshot of the live data first", Value: onOff{&j.SkipBackup}, Label: "Live data", Choices: []Choice{
			{"", "save it first", "If the cluster serves, a snapshot of it goes to the state folder."},
			{On, "do not save it", "It is only set aside on the hosts, as with --skip-backup."},
		}},
	}
}
