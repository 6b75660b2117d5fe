package tui

import "testing"

func TestTheEnginesWordsOnScreens(t *testing.T) {
	for text, want := range map[string]string{
		"Run etcdwiz certs rotate-ca.":                                                       "Run :certs rotate-ca.",
		"etcdwiz replaces them with its own.":                                                "etcdwiz replaces them with its own.",
		"cannot connect: dial tcp 10.0.0.12:22: connect: no route to host":                   "cannot connect: no route to host",
		"cannot connect: dial tcp: lookup db1 on 127.0.0.53:53: no such host":                "cannot connect: the name db1 does not resolve",
		"dial tcp: lookup db1 on 10.0.0.2:53: read udp 10.0.0.9:1->10.0.0.2:53: i/o timeout": "no name server answers about db1",
		"it fails: rpc error: code = Unavailable desc = etcdserver: no leader":               "it fails: no leader",
		"it cannot serve a read: context deadline exceeded":                                  "it cannot serve a read: no answer came in time",
		"open /keys/ca.pem: no such file or directory":                                       "/keys/ca.pem does not exist",
	} {
		if got := onScreens(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
