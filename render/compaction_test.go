package render

import (
	"testing"

	"etcdwiz/internal/spec"
)

func TestAnAdoptedMemberCompactsUnderAuth(t *testing.T) {
	for _, c := range []struct {
		name         string
		users        spec.Users
		option, want string
	}{
		{"without auth", nil, "", ""},
		{"with auth", spec.Users{}, "", "1h"},
		{"a retention of zero", spec.Users{}, "0", "1h"},
		{"its own retention", spec.Users{}, "8", "8"},
	} {
		t.Run(c.name, func(t *testing.T) {
			file := cluster(spec.Etcd{Adopted: true, Version: "3.6.17", Options: spec.Options{{Name: "auto-compaction-retention", Value: c.option}}})
			file.Auth.Users = c.users
			if got := Settings(file, file.Members()[0], nil).Get("auto-compaction-retention"); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
