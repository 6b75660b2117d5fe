//go:build lab

package e2e

import (
	"bytes"
	byteorder "encoding/binary"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// The explorer reads the hosts' disks from outside, so that it can tell what a stopped or
// crashed host holds. It shares no code with etcdwiz for that.

const (
	memberFolder = "/var/lib/etcd/member"
	steadyPrefix = "/explored/"
	keyDigits    = 7
)

// writeNumber stands for one write of the steady client.
type writeNumber int

func (n writeNumber) key() string { return fmt.Sprintf("%s%0*d", steadyPrefix, keyDigits, n) }

type writeSet map[writeNumber]bool

// addFrom adds each write whose key is somewhere in data.
func (s writeSet) addFrom(data []byte) {
	for _, after := range bytes.Split(data, []byte(steadyPrefix))[1:] {
		n, err := strconv.Atoi(string(after[:min(keyDigits, len(after))]))
		if err == nil {
			s[writeNumber(n)] = true
		}
	}
}

// folderData is what one member folder holds. A folder that is not there holds nothing, and has the ID 0.
type folderData struct {
	clusterID uint64
	// committed are the writes in the database, and those that the log has as committed.
	committed writeSet
	// logged has the rest of the log too. A write there may have been acknowledged, or may yet be overwritten.
	logged writeSet
}

func (h *exploredHosts) dataFolder(k int) string { return h.rig.disk(k, memberFolder) }

func readDataFolder(dir string) folderData {
	const metadataRecord, entryRecord, stateRecord = 1, 2, 3
	data := folderData{committed: writeSet{}}
	data.committed.addFrom(readUsedPart(filepath.Join(dir, "snap", "db")))

	entries := map[uint64][]byte{}
	// An entry replaces all from its index on, so the last one read is the end of the log.
	var commit, last uint64
	logs, _ := filepath.Glob(filepath.Join(dir, "wal", "*.wal"))
	for _, log := range logs {
		for _, record := range logRecords(readUsedPart(log)) {
			kind, _ := messageField(record, 1)
			_, body := messageField(record, 3)
			switch kind {
			case metadataRecord:
				data.clusterID, _ = messageField(body, 2)
			case entryRecord:
				last, _ = messageField(body, 3)
				entries[last] = body
			case stateRecord:
				commit, _ = messageField(body, 3)
			}
		}
	}
	data.logged = maps.Clone(data.committed)
	for index, entry := range entries {
		if index <= commit {
			data.committed.addFrom(entry)
		}
		if index <= last {
			data.logged.addFrom(entry)
		}
	}
	return data
}

// logRecords splits a file of etcd's log. Each record follows its length, and is padded to eight bytes.
func logRecords(log []byte) (records [][]byte) {
	for len(log) >= 8 {
		length := int(byteorder.LittleEndian.Uint64(log) & (1<<56 - 1))
		next := 8 + (length+7)&^7
		if length == 0 || next > len(log) {
			break
		}
		records = append(records, log[8:8+length])
		log = log[next:]
	}
	return records
}

// messageField returns one field of a protobuf message, as a number or as bytes.
func messageField(message []byte, wanted protowire.Number) (number uint64, content []byte) {
	for {
		field, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return 0, nil
		}
		value := message[protowire.SizeTag(field):length]
		switch {
		case field != wanted:
			message = message[length:]
		case kind == protowire.VarintType:
			number, _ = protowire.ConsumeVarint(value)
			return number, nil
		default:
			content, _ = protowire.ConsumeBytes(value)
			return 0, content
		}
	}
}

// readUsedPart reads a file up to the zeros with which etcd reserves space. A missing file is empty.
func readUsedPart(path string) (used []byte) {
	const blockSize = 256 << 10
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	for block := make([]byte, blockSize); ; {
		n, _ := io.ReadFull(file, block)
		if bytes.Count(block[:n], []byte{0}) == n {
			return used
		}
		used = append(used, block[:n]...)
	}
}

// heldAnywhere returns the committed writes that host k has in place or set aside.
func (h *exploredHosts) heldAnywhere(k int) writeSet {
	inPlace := h.dataFolder(k)
	held := readDataFolder(inPlace).committed
	// The folders are listed second, so that data which is being set aside is not missed.
	aside, _ := filepath.Glob(filepath.Join(filepath.Dir(inPlace), "set-aside-*", "member"))
	for _, dir := range aside {
		maps.Copy(held, readDataFolder(dir).committed)
	}
	return held
}

// takeCensus notes what each host holds now.
func (h *exploredHosts) takeCensus() {
	for k, m := range h.machines {
		maps.Copy(m.everHeld, h.heldAnywhere(k))
	}
}

// heldBySurvivors returns the writes in place on the reachable hosts of an operator's file, also those whose commit they have not heard of.
func (h *exploredHosts) heldBySurvivors(operator *rig) writeSet {
	held := writeSet{}
	for _, k := range h.hostsWhere(h.listedBy(operator), func(m *machine) bool { return m.reachable() && !m.declaredLost }) {
		maps.Copy(held, readDataFolder(h.dataFolder(k)).logged)
	}
	return held
}

func (h *exploredHosts) checkNoDataDeleted() {
	for _, k := range h.rig.all() {
		missing := maps.Clone(h.machines[k].everHeld)
		// A database that is being written to can hide a key from one reading.
		isKept := holdsWithin(time.Second, func() bool {
			held := h.heldAnywhere(k)
			maps.DeleteFunc(missing, func(n writeNumber, _ bool) bool { return held[n] })
			return len(missing) == 0
		})
		if !isKept {
			h.evidence.complain("data was deleted: host %d had %d writes that are now neither in place nor set aside", k, len(missing))
		}
	}
}
