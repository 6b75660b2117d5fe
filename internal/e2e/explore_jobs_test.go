//go:build lab

package e2e

import (
	"maps"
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
		x.addUsers()
	}
	x.saveFile()
	if x.job != exploreFirstApply {
		x.buildCluster()
	}
	x.oldCheckout = x.checkout()
	// The folder's identity is the laptop's, and a colleague has another.
	x.check(os.RemoveAll(x.oldCheckout.state("id")))
	if x.job != exploreFirstApply {
		x.moveOnFromBackup()
	}

	switch x.job {
	case exploreGrow:
		k := x.takeSpare(name(x.size + 1))
		x.file.Nodes = append(x.file.Nodes, x.node(k))
	case exploreShrink:
		x.dropNode(x.firstDamaged)
	case exploreSetting:
		x.setOption("snapshot-count", 20000)
	case exploreUpgrade:
		x.file.Etcd["source"] = lab.Programs(x.t, nextSeries[x.series])
	case exploreReplace:
		return x.setSceneForReplace()
	case exploreRestore:
		x.damageHosts(1)
		return "etcdwiz restore " + backupFile
	case exploreRecover:
		return x.setSceneForRecover()
	case exploreRemoveUser, exploreNewPassword:
		return x.prepareRevocation()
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

func (x *exploration) addUsers() {
	users := []keys{billing, gateway}
	if x.ends == userRemoved {
		users = append(users, leaver)
	}
	x.file.Auth = keys{"users": users}
	// Each login costs a hash, which at its default cost would take much of the machine's time.
	x.setOption("bcrypt-cost", 4)
}

func (x *exploration) setOption(option string, value int) {
	earlier, _ := x.file.Etcd["options"].(keys)
	options := keys{option: value}
	maps.Copy(options, earlier)
	x.file.Etcd["options"] = options
}

// buildCluster leaves a cluster that is in use, and a backup of it.
func (x *exploration) buildCluster() {
	x.apply()
	x.firstClusterID = x.mustWrite()
	if x.auth {
		x.startUser()
		x.startDoomedWaysIn()
	}
	x.must("backup", "--out", backupFile)
	x.inBackup = writeSet{}
	x.inBackup.addFrom(readUsedPart(x.path(backupFile)))
	x.tell("the cluster %x serves, and has a backup", x.firstClusterID)
}

// moveOnFromBackup does what neither the backup nor the old checkout knows of.
func (x *exploration) moveOnFromBackup() {
	if x.ends != noAccessEnds && !x.job.endsAccess() {
		x.runJob(x.rig, x.prepareRevocation(), typeWords)
		if !x.isRevoked() {
			x.fail("access cannot be ended in a cluster that has no fault")
		}
	}
	if x.auth {
		x.startLoginFromBeforeRestore()
	}
	if slices.ContainsFunc(x.faults, func(f plannedFault) bool { return f.kind == oldCopyFault || f.kind == returnFault }) {
		x.mustWrite()
		x.copyDataFolders()
	}
	x.mustWrite()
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
		damaged = append(damaged, 1+(x.firstDamaged-1+i)%x.size)
	}
	if x.damage == lostWithPower {
		x.cutPower(damaged)
	}
	for _, k := range damaged {
		x.harm(k, false, func() { x.damageHost(k) })
		x.tell("host %d %s", k, x.damage)
	}
	return damaged
}

func (x *exploration) damageHost(k int) {
	m := x.machines[k]
	switch x.damage {
	case switchedOff:
		x.Crash(k)
		m.off, m.forGood = true, true
	case lostWithPower:
		m.off, m.forGood = true, true
	case cutOff:
		x.Cut(k)
		m.cut, m.forGood = true, true
	case wipedClean:
		x.wipe(k)
		m.everHeld = writeSet{}
	case diedOfDisk:
		x.On(k, "systemctl stop etcd")
		x.fillDisk(k)
		m.declaredLost = true
	}
}
