package check

import (
	"time"

	"etcdwiz/internal/facts"
)

const (
	// A new member allocates two log files of 64 MB at once, and its programs take about as much.
	leastSpace = 300 << 20
	// A member that serves has its log files already.
	leastSpaceWhileServing = leastSpace / 4
	leastInodes            = 100
	slowSync               = 10 * time.Millisecond
)

// dataFolder is a folder for etcd's data or its write-ahead log.
type dataFolder struct {
	host *facts.Host
	path string
	facts.Store
	// trends say how its disk has filled.
	trends facts.Trends
}

// dataFolders are those that the file names for each host or, with no file, the one in use.
func dataFolders(w facts.World) []dataFolder {
	var folders []dataFolder
	for _, h := range w.Hosts.Reached() {
		dirs := []string{h.Settings().Get("data-dir")}
		if seat, inFile := seatOn(w, h); inFile {
			dirs = []string{seat.DataDir, seat.WALDir}
		}
		for _, dir := range dirs {
			folder := dataFolder{host: h, path: dir, Store: h.Stores[dir]}
			if h.Vitals != nil && h.Vitals.Latest.DiskFree >= 0 && dir == h.Settings().Get("data-dir") {
				folder.Free, folder.trends = h.Vitals.Latest.DiskFree, h.Vitals.DiskTrends
			}
			if folder.FileSystem != "" {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

func checkDiskSpace(w facts.World, r *report) {
	const freeSpace = "Free some space there, or grow the file system."
	for _, f := range dataFolders(w) {
		address := f.host.Address
		needed := int64(leastSpace)
		if f.host.Etcd.Serving {
			needed = leastSpaceWhileServing
		}
		hasInodeLimit := f.FreeInodes >= 0
		forecast, isFullSoon := f.trends.FullSoon(f.Free, facts.DiskReach)
		quota := f.host.Settings().Quota()
		switch {
		case f.Free < needed:
			r.failDown(address, "The disk of %s on %s is full: %s is free, and etcd needs %s.", f.path, address, facts.Size(f.Free), facts.Size(leastSpace)).
				evidence("the file system is %s", f.FileSystem).
				advise(freeSpace)
		case hasInodeLimit && f.FreeInodes < leastInodes:
			r.failDown(address, "The disk of %s on %s has run out of inodes.", f.path, address).
				evidence("%d are free", f.FreeInodes).
				advise("Delete files that are not needed on that file system.")
		case isFullSoon:
			left := roughly(forecast.Left)
			r.warn(address, "At this rate the disk of %s on %s is full in %s.", f.path, address, left).
				brief("%s's disk is full in %s", f.host.Node, left).
				evidence("%s is free, and %s less each minute", facts.Size(f.Free), facts.Size(int64(60*forecast.Rate))).
				advise("Find what writes there. " + freeSpace)
		case f.Free+f.DBSize < quota:
			r.warn(address, "%s on %s has only %s free, too little for a database at its quota of %s.", f.path, address, facts.Size(f.Free), facts.Size(quota)).
				brief("%s's disk has only %s free", f.host.Node, facts.Size(f.Free)).
				advise(freeSpace)
		}
	}
}

func checkMount(w facts.World, r *report) {
	for _, f := range dataFolders(w) {
		inMemory := f.FileSystem == "tmpfs" || f.FileSystem == "ramfs"
		// A sandbox is not meant to outlive a reboot.
		if inMemory && !isSandbox(f.host) {
			r.fail(f.host.Address, "%s on %s is in memory (%s), so a reboot would wipe the member.", f.path, f.host.Address, f.FileSystem).
				advise("Keep the data folder on a disk.")
		}
	}
}

func checkFsync(w facts.World, r *report) {
	for _, h := range w.Hosts.Reached() {
		if h.Probe != nil && h.Probe.Fsync > slowSync && !memberOn(w, h).hasSlowDisk() {
			r.warn(h.Address, "The disk of %s is slow to sync, which causes needless elections.", h.Address).
				evidence("one synced write in ten took %s or more; etcd wants under %s", h.Probe.Fsync.Round(100*time.Microsecond), slowSync).
				advise("Keep the data, or at least the write-ahead log, on an SSD that nothing else is busy with.")
		}
	}
}
