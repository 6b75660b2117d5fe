// Package e2e tests the etcdwiz binary from outside, as an operator uses it, on lab hosts.
//
//	go test -tags lab -run '^TestLab' ./internal/e2e
//
// Tests named TestSweep... are the sweep: the further versions, runtimes and kill points that would
// take too long for every run. Each is one slice of it, and .ci/run sweep runs them all.
// Keep a slice under four minutes on two cores, and split one that outgrows that.
//
// A lab is slow to boot, so each test tells several stories on one. harness_test.go has the rig,
// process_test.go follows and kills a run, and terminal_test.go drives the screens.
// The rig's methods are what many tests share. Write any other helper as a function in its test's file.
package e2e
