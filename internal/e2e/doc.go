// Package e2e tests the etcdwiz binary from outside, as an operator uses it, on lab hosts.
//
//	go test -tags lab -run '^TestLab' ./internal/e2e
//
// A lab is slow to boot, so each test tells several stories on one. harness_test.go has the rig,
// process_test.go follows and kills a run, and terminal_test.go drives the screens.
package e2e
