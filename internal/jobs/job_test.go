package jobs

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestAJobIsKeptWhole(t *testing.T) {
	for command, job := range map[string]Job{
		"apply --pause 30s":                        &Apply{Pause: 30 * time.Second},
		"replace a b":                              &Replace{Nodes: []string{"a", "b"}},
		"reboot a --run true --wait 1m0s":          &Reboot{Nodes: []string{"a"}, Run: "true", Wait: time.Minute, Round: "r"},
		"certs renew --within 720h --kubeadm":      &Renew{Within: 720 * time.Hour, Kubeadm: true},
		"certs rotate-ca --stop-after trust":       &RotateCA{StopAfter: Trusted},
		"recover --lost a --lost b":                &Recover{Lost: []string{"a", "b"}},
		"restore /a.db --identity k --skip-backup": &Restore{File: "/a.db", Identities: []string{"k"}, SkipBackup: true},
	} {
		if got := strings.Join(Args(job), " "); got != command {
			t.Errorf("the command is %q, want %q", got, command)
		}
		text, err := Encode(job)
		if err != nil {
			t.Fatal(err)
		}
		again, err := Decode(text)
		if err != nil || !reflect.DeepEqual(again, job) {
			t.Errorf("%s came back as %+v, %v", text, again, err)
		}
	}
}

func TestSetArgsReadsACommandLine(t *testing.T) {
	for _, c := range []struct {
		job        Job
		args, want string
	}{
		{&Apply{}, "--pause=30s --set-aside a --set-aside b", "apply --set-aside a --set-aside b --pause 30s"},
		{&Replace{}, "a b", "replace a b"},
		{&Defrag{}, "--compact", "defrag --compact"},
		{&Defrag{}, "--all", "defrag does not take --all"},
		{&Apply{}, "now", "apply does not take now"},
		{&Apply{}, "--pause", "--pause needs a value"},
	} {
		err := SetArgs(c.job, strings.Fields(c.args))
		got := strings.Join(Args(c.job), " ")
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s gave %q, want %q", c.args, got, c.want)
		}
	}
}

func TestAJobWithoutAKindIsRefused(t *testing.T) {
	if job, err := Decode([]byte("{}")); err == nil {
		t.Errorf("it opens as %+v", job)
	}
}

// The state folder's format 1 has every option of every job in each job.json.
func TestAStoredJobOpens(t *testing.T) {
	for text, want := range map[string]Job{
		`{"Kind":"recovery","Purge":false,"Nodes":["a"],"File":"","Copied":false,"Compact":false,"StopAfter":""}`:   &Recover{Lost: []string{"a"}},
		`{"Kind":"restore","Purge":false,"Nodes":null,"File":"/a.db","Copied":true,"Compact":false,"StopAfter":""}`: &Restore{File: "/a.db", Copied: true},
		`{"Kind":"rotate-ca","Purge":false,"Nodes":null,"File":"","StopAfter":"leaves","Pause":1000000000}`:         &RotateCA{StopAfter: Swapped, Pause: time.Second},
	} {
		got, err := Decode([]byte(text))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s opens as %+v, %v", text, got, err)
		}
	}
}
