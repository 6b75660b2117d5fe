package jobs

import (
	"time"

	"etcdwiz/internal/topic"
)

// NewPassword gives one of etcd's users another password.
type NewPassword struct {
	User  string
	Pause time.Duration `json:",omitempty"`
}

const NewPasswordKind Kind = "password"

func init() { register(func() Job { return &NewPassword{} }) }

func (j *NewPassword) Rules() Rules {
	return Rules{
		Kind: NewPasswordKind, Command: "users password", Noun: "change of a password", StoppedBy: unstartable, WantsName: true,
		Needs: Needs{Topics: topic.Set{topic.Users, topic.ClientHosts}},
		User:  j.User, Pause: j.Pause,
	}
}

func (*NewPassword) Help() Help {
	return Help{
		Short: "Give a user a new password",
		Long: `Make a new password for a user that has password: true, and keep it in the
state folder. The old one stops working at once. If the user is under clients,
its hosts get the new one.`,
		Example: `  etcdwiz users password patroni`,
		Title:   "Password",
	}
}

func (j *NewPassword) Options() []Option {
	return []Option{
		{Usage: "USER", Advice: "name the user, as in 'etcdwiz users password patroni'", Value: text{field: &j.User}},
		pauseOption(&j.Pause),
	}
}
