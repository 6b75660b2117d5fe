// Package checkname lists every name that a finding can be reported under. Scripts match on these
// names and operators pass them to --skip-check, so none may change.
package checkname

// Name says which check made a finding.
type Name string

// The checks of package check, which doctor runs. docs/checks.md describes each.
const (
	SSH             Name = "ssh"
	Root            Name = "root"
	SameHost        Name = "same-host"
	System          Name = "system"
	Runtime         Name = "runtime"
	Manifest        Name = "manifest"
	Owner           Name = "owner"
	State           Name = "state"
	Unfinished      Name = "unfinished"
	Returned        Name = "returned"
	OldData         Name = "old-data"
	DataFolder      Name = "data-folder"
	Wiped           Name = "wiped"
	Architecture    Name = "architecture"
	Program         Name = "program"
	Clock           Name = "clock"
	Settings        Name = "settings"
	ForceNewCluster Name = "force-new-cluster"
	Exposure        Name = "exposure"
	Access          Name = "access"
	DiskSpace       Name = "disk-space"
	Mount           Name = "mount"
	Address         Name = "address"
	Port            Name = "port"
	Advertise       Name = "advertise"
	Key             Name = "key"
	Trust           Name = "trust"
	Expiry          Name = "expiry"
	Clients         Name = "clients"
	Usage           Name = "usage"
	Names           Name = "names"
	DNS             Name = "dns"
	Bootstrap       Name = "bootstrap"
	ClusterID       Name = "cluster-id"
	Membership      Name = "membership"
	Version         Name = "version"
	Proxy           Name = "proxy"
	Firewall        Name = "firewall"
	FirewallRules   Name = "firewall-rules"
	Network         Name = "network"
	Alarm           Name = "alarm"
	SlowDisk        Name = "slow-disk"
	SlowLink        Name = "slow-link"
	Lag             Name = "lag"
	Elections       Name = "elections"
	PeerCalls       Name = "peer-calls"
	Member          Name = "member"
	Quorum          Name = "quorum"
	Drift           Name = "drift"
	Auth            Name = "auth"
	Backups         Name = "backups"
	Fsync           Name = "fsync"
	NoTLS           Name = "no-tls"
)

// These name the subject of a refusal or of a failed step. Doctor has no check for them.
const (
	Backup      Name = "backup"
	CA          Name = "ca"
	Certificate Name = "certificate"
	Cluster     Name = "cluster"
	Discovery   Name = "discovery"
	Lock        Name = "lock"
	Snapshot    Name = "snapshot"
	Source      Name = "source"
	Start       Name = "start"
	Step        Name = "step"
	// Failure is for an error that came with no finding of its own.
	Failure Name = "failure"
)
