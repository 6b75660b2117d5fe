// Package e2e tests the etcdwiz binary from outside, as an operator uses it, on lab hosts.
//
//	go test -tags lab -run '^TestLab' ./internal/e2e
//
// Tests named TestSweep... are the sweep: the further versions, runtimes and kill points that would
// take too long for every run. Each is one slice of it, and .ci/run picks one slice by the commit.
// Keep a slice under four minutes on two cores, and split one that outgrows that.
//
// A lab is slow to boot, so each test tells several stories on one. harness_test.go has the rig,
// process_test.go follows and kills a run, and terminal_test.go drives the screens.
package e2e
