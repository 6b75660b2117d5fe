// Package check finds what is wrong. Every check is a pure function of a facts.World.
package check

import (
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
)

// Check is one kind of fault.
type Check struct {
	Name checkname.Name
	// About says what the check looks for, for the manual.
	About string
	Gate  Gate
	run   func(facts.World, *report)
}

// Gate says what a check's errors do to a change.
type Gate int

// The gates.
const (
	// Informs never stops a change: the change may well be what mends the fault.
	Informs Gate = iota
	// Stops does, unless the check is waived.
	Stops
	// Guards protects data or keys, and cannot be waived.
	Guards
	// Diagnoses is left out before a change, whose plan says the same.
	Diagnoses
)

// All lists the checks with causes before their consequences, which is the order of findings.
var All = []Check{
	{checkname.SSH, "Each host answers SSH, with the host key on record.", Stops, unreached(checkname.SSH)},
	{checkname.Root, "The login is root or can use sudo.", Stops, unreached(checkname.Root)},
	{checkname.SameHost, "No two nodes are one machine.", Guards, sameHost},
	{checkname.System, "Each host has systemd, tar and util-linux.", Stops, system},
	{checkname.Runtime, "Each host runs the kubelet or the Docker that the file asks for.", Stops, runtime},
	{checkname.Manifest, "kubelet can read etcd's manifest, and no other file in its folder shadows it.", Stops, manifests},
	{checkname.Owner, "No host belongs to another cluster or to another member.", Guards, owner},
	{checkname.State, "The state folder holds the CA that the hosts trust.", Guards, stateFolder},
	{checkname.Unfinished, "No job was begun and left unfinished.", Diagnoses, unfinished},
	{checkname.Returned, "No member from before a restore or a recovery has come back.", Informs, returned},
	{checkname.OldData, "A new member's host holds no etcd data and runs no etcd.", Guards, oldData},
	{checkname.DataFolder, "A new member's data folder holds nothing else.", Stops, dataFolder},
	{checkname.Wiped, "No member has lost its data.", Guards, wiped},
	{checkname.Architecture, "The etcd programs are built for each host's processor.", Stops, architecture},
	{checkname.Program, "Each host that is to use its own etcd has one that will do.", Stops, program},
	{checkname.Clock, "The hosts' clocks agree with each other and with this machine's.", Stops, clock},
	{checkname.Settings, "No setting is given twice, ignored, misquoted, invalid or gone from the release.", Informs, settingsCheck},
	{checkname.ForceNewCluster, "No member would drop the others at its next start.", Informs, forceNew},
	{checkname.Exposure, "Every port wants a certificate, keys are private, and no member holds a CA's key.", Informs, exposure},
	{checkname.Access, "The service's user exists, can read the member's files and can write its data.", Informs, access},
	{checkname.DiskSpace, "The data folder's file system has space and inodes.", Stops, diskSpace},
	{checkname.Mount, "The data folder is on a disk, not in memory.", Stops, mount},
	{checkname.Address, "Each host has the addresses that it is to listen on.", Stops, address},
	{checkname.Port, "Nothing else holds the client port or the peer port.", Stops, port},
	{checkname.Advertise, "Each member listens where it tells others to find it.", Informs, advertise},
	{checkname.Key, "Each certificate, key and CA file is there and readable as such, and each key matches its certificate.", Informs, keys},
	{checkname.Trust, "Each member's certificates come from a CA that every other member trusts.", Informs, trust},
	{checkname.Expiry, "No certificate is out of date: a warning at 30 days before its end, an error at 7; in proportion for a short `tls.validity`.", Informs, expiry},
	{checkname.Usage, "Server and peer certificates may be used both as server and as client.", Informs, usage},
	{checkname.Names, "Certificates carry the addresses that members are called at and call from.", Informs, names},
	{checkname.DNS, "Each host resolves the members' names and the SRV records as it should.", Stops, dns},
	{checkname.Bootstrap, "A member without data is in its own member list, and all lists and tokens agree.", Informs, bootstrap},
	{checkname.ClusterID, "All data belongs to one cluster, and each member's to itself.", Informs, clusterID},
	{checkname.Membership, "The stored member list matches the hosts: no member is removed, emptied, moved or never started.", Informs, membership},
	{checkname.Version, "All members run one release series.", Informs, version},
	{checkname.Proxy, "No proxy variable captures the traffic between members.", Informs, proxy},
	{checkname.Network, "Each host can connect to the ports of every other.", Stops, network},
	{checkname.Alarm, "No alarm is raised, and each database is within its quota.", Informs, alarms},
	{checkname.PeerCalls, "Each member accepts a call made as each other member makes it.", Diagnoses, peerCalls},
	{checkname.Member, "Each member runs and serves.", Diagnoses, memberUp},
	{checkname.Quorum, "Enough voters are up for the cluster to serve.", Diagnoses, quorum},
	{checkname.Drift, "Each member runs with what its files say now, and starts at boot.", Diagnoses, drift},
	{checkname.Backups, "Each host makes the scheduled backups that the file asks for.", Diagnoses, backups},
	{checkname.Fsync, "The data folder's disk syncs a write within 10 ms.", Informs, fsync},
	{checkname.NoTLS, "The cluster uses TLS.", Informs, noTLS},
}

// Lookup finds a check by name.
func Lookup(name checkname.Name) (Check, bool) {
	i := slices.IndexFunc(All, func(c Check) bool { return c.Name == name })
	if i < 0 {
		return Check{}, false
	}
	return All[i], true
}

// Doctor runs every check. Errors come before warnings.
func Doctor(w facts.World) facts.Findings { return run(w, func(Check) bool { return true }) }

// Only runs the named checks.
func Only(w facts.World, names ...checkname.Name) facts.Findings {
	return run(w, func(c Check) bool { return slices.Contains(names, c.Name) })
}

func run(w facts.World, wanted func(Check) bool) facts.Findings {
	var r report
	for _, c := range All {
		if r.check = c.Name; wanted(c) {
			c.run(w, &r)
		}
	}
	return errorsFirst(r.findings())
}

// Preflight is Doctor before a change. An error stays one only if its check is among those that
// stop the change; the waived ones show as warnings.
func Preflight(w facts.World, stops func(Check) bool, waived []checkname.Name) facts.Findings {
	findings := run(w, func(c Check) bool { return c.Gate != Diagnoses })
	for i, f := range findings {
		c, _ := Lookup(f.Check)
		switch {
		case f.Severity != facts.Error:
		case c.Gate == Informs || !stops(c):
			findings[i].Severity = facts.Warning
		case c.Gate == Stops && slices.Contains(waived, c.Name):
			findings[i].Severity, findings[i].Waived = facts.Warning, true
		}
	}
	return errorsFirst(findings)
}

func errorsFirst(findings facts.Findings) facts.Findings {
	var errs, warnings facts.Findings
	for _, f := range findings {
		if f.Severity == facts.Error {
			errs = append(errs, f)
		} else {
			warnings = append(warnings, f)
		}
	}
	return append(errs, warnings...)
}
