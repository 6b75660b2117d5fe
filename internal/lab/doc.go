// Package lab gives tests throwaway Debian hosts with real systemd and sshd, on a private network
// with no route out. It needs root on Debian 12, and is compiled only with the build tag lab.
//
// A test that uses it is named TestLab-something. The work is done by the scripts folder, whose
// programs can also be run by hand: scripts/lab prints its usage.
package lab
