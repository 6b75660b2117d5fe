package report

import "strings"

// Users is the users of the file and of etcd, side by side.
type Users struct {
	// Enabled means that etcd's own authentication is on.
	Enabled bool       `json:"enabled"`
	Rows    List[User] `json:"users"`
}

// User is one row of Users. Of a user that the file does not list, it has only the name and the standing.
type User struct {
	Name     string       `json:"name"`
	Write    List[string] `json:"write"`
	Read     List[string] `json:"read"`
	Password bool         `json:"password"`
	Standing Standing     `json:"standing"`
}

// Standing says how a user in etcd compares with the file.
type Standing string

const (
	AsListed   Standing = "as in the file"
	NotApplied Standing = "not applied yet"
	Differs    Standing = "differs from the file"
	Unlisted   Standing = "no longer in the file"
	Foreign    Standing = "not etcdwiz's"
)

// Summary says whether authentication is on, and what follows from that.
func (u Users) Summary() string {
	if u.Enabled {
		return "Authentication is on. The admin certificate is the user root, which may do everything."
	}
	return "Authentication is off, so any client that gets in may read and write every key."
}

// Cells words the user: its name, what it may write and read, how it logs in, and its standing.
func (u User) Cells() []string {
	if u.Standing == Unlisted || u.Standing == Foreign {
		return []string{u.Name, "", "", "", string(u.Standing)}
	}
	login := "certificate"
	if u.Password {
		login = "password"
	}
	return []string{u.Name, strings.Join(u.Write, " "), strings.Join(u.Read, " "), login, string(u.Standing)}
}
