// Package sandbox makes hosts out of folders and loopback addresses, with no root and no download.
//
// SSH, the shell, etcd and its tools are real; etcd and the tools are this same binary under other
// names, so main or TestMain must begin with RunStandIn. The service manager, accounts and sudo
// are stood in for. A host is no security boundary: its commands run as the current user.
//
// It works on Linux only.
package sandbox
