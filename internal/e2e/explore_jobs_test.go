//go:build lab

package e2e

import (
	"os"
	"slices"

	"etcdwiz/internal/lab"
)

const backupFile = "backup.db"

var nextSeries = map[string]string{"3.4": "3.5", "3.5": "3.6", "3.6": "3.7"}

// setScene builds what the job starts from, and returns the job's command line.
func (x *exploration) setScene() string {
	for _, k := range x.all() {
		x.machines[k] = &machine{node: name(k), everHeld: writeSet{}}
	}
	x.file.Etcd["source"] = lab.Programs(x.t, x.series)
	if x.auth {
		x.file.Auth = keys{"users": []keys{billing, gateway}}
	}
	x.saveFile()
	if x.job != exploreFirstApply {
		x.buildCluster()
	}
	x.oldCheckout = x.checkout()
	// The folder's identity is the laptop's, and a colleague has another.
	x.check(os.RemoveAll(x.oldCheckout.state("id")))

	switch x.job {
	case exploreGrow:
		k := x.takeSpare(name(x.size + 1))
		x.file.Nodes = append(x.file.Nodes, x.node(k))
	case exploreShrink:
		x.dropNode(x.firstDamaged)
	case exploreSetting:
		x.file.Etcd["options"] = keys{"snapshot-count": 20000}
	case exploreUpgrade:
		x.file.Etcd["source"] = lab.Programs(x.t, nextSeries[x.series])
	case exploreReplace:
		return x.setSceneForReplace()
	case exploreRestore:
		x.damageHosts(1)
		return "etcdwiz restore " + backupFile
	case exploreRecover:
		return x.setSceneForRecover()
	case exploreDrain:
		return "etcdwiz drain " + name(x.firstDamaged)
	case exploreReboot:
		return "etcdwiz reboot --run true --wait 20s"
	case exploreRestart, exploreDefrag, exploreRenew, exploreRotate:
		return "etcdwiz " + string(x.job)
	}
	x.saveFile()
	return "etcdwiz apply"
}

// buildCluster leaves a cluster with a backup, and with writes from both before and after that.
func (x *exploration) buildCluster() {
	x.apply()
	x.firstClusterID = x.mustWrite()
	x.must("backup", "--out", backupFile)
	x.inBackup = writeSet{}
	x.inBackup.addFrom(readUsedPart(x.path(backupFile)))
	if slices.ContainsFunc(x.faults, func(f plannedFault) bool { return f.kind == oldCopyFault || f.kind == returnFault }) {
		x.copyDataFolders()
	}
	x.mustWrite()
	x.tell("the cluster %x serves, and has a backup", x.firstClusterID)
}

func (x *exploration) setSceneForReplace() string {
	x.damageHosts(1)
	if x.damage == switchedOff {
		x.moveToSpare(x.firstDamaged)
	}
	return "etcdwiz replace " + name(x.firstDamaged)
}

func (x *exploration) setSceneForRecover() string {
	line := "etcdwiz recover"
	for _, k := range x.damageHosts(x.size/2 + 1) {
		if x.damage == diedOfDisk {
			line += " --lost " + name(k)
		}
	}
	return line
}

// damageHosts does the scenario's damage to so many hosts, and returns them.
func (x *exploration) damageHosts(count int) (damaged []int) {
	if x.damage == undamaged {
		return nil
	}
	x.takeCensus()
	for i := range count {
		k := 1 + (x.firstDamaged-1+i)%x.size
		m := x.machines[k]
		switch x.damage {
		case switchedOff:
			x.Crash(k)
			m.off, m.forGood = true, true
		case cutOff:
			x.Cut(k)
			m.cut, m.forGood = true, true
		case wipedClean:
			x.wipe(k)
			m.everHeld = writeSet{}
		case diedOfDisk:
			x.On(k, "systemctl stop etcd")
			x.Fill(k)
			m.full, m.declaredLost = true, true
		}
		x.tell("host %d %s", k, x.damage)
		damaged = append(damaged, k)
	}
	return damaged
}
