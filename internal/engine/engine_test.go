package engine

import (
	"slices"
	"testing"
)

func TestOnlyUsableImagesAreOffered(t *testing.T) {
	got := etcdImages("k8s.example/etcd:3.5.9-0\n<none>:<none>\nsha256:ab12\ncorp/etcd:latest\ncorp/etcd@sha256:ab12\n" +
		"corp/etcd-backup:3.6.1\netcd:v3.2.1\ncorp/pause:3.6.0\ncorp:5000/etcd:v3.6.17\n")
	if want := []string{"corp:5000/etcd:v3.6.17", "k8s.example/etcd:3.5.9-0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
